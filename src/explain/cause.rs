//! The vocabulary of causes.

use crate::model::ThrottleReason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Throttle(ThrottleReason),
    Governor,
    Migration,
    CpuContention,
    DeviceContention,
    MoreWork,
    HostWork,
    HostBlocked,
    Unexplained,
}

impl Cause {
    pub fn all() -> impl Iterator<Item = Self> {
        let hardware = [Self::Governor, Self::Migration, Self::CpuContention, Self::DeviceContention];
        let others = [Self::MoreWork, Self::HostWork, Self::HostBlocked, Self::Unexplained];
        ThrottleReason::ALL.into_iter().map(Self::Throttle).chain(hardware).chain(others)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Throttle(reason) => reason.name(),
            Self::Governor => "governor",
            Self::Migration => "migration",
            Self::CpuContention => "cpu_contention",
            Self::DeviceContention => "device_contention",
            Self::MoreWork => "more_work",
            Self::HostWork => "host_work",
            Self::HostBlocked => "host_blocked",
            Self::Unexplained => "unexplained",
        }
    }

    /// Whether something besides the timings bears it out. The other causes are what a busy machine's noise looks like.
    pub(super) fn has_its_own_evidence(self) -> bool {
        !matches!(self, Self::CpuContention | Self::HostWork | Self::HostBlocked | Self::Unexplained)
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Throttle(ThrottleReason::Thermal) => {
                "Cool it better (fan, heat sink, case), or do less work a second so that it stays below its trip point."
            }
            Self::Throttle(ThrottleReason::Power) => {
                "Raise the power limit if the supply and cooling allow it, or plan for the later frame time: it is the sustained speed."
            }
            Self::Throttle(ThrottleReason::Voltage) => {
                "Use a stronger power supply and a short, thick cable, and unplug what else draws from it."
            }
            Self::Throttle(ThrottleReason::Quota) => {
                "Raise the container's or service's CPU limit, or run fewer threads so that they fit in it."
            }
            Self::Throttle(ThrottleReason::Cap) => {
                "Turn off battery saver or choose a performance mode. If the cap stays, it is the sustained speed: move work off that part or lower the frame rate."
            }
            Self::Governor => {
                "Keep that part busy by overlapping one frame's work with the next, or choose the performance governor."
            }
            Self::Migration => {
                "Pin the busy threads to the fast cores (sched_setaffinity, or a performance hint session on Android), with no more threads than those cores."
            }
            Self::CpuContention => {
                "Find the other work with top, and stop it, lower its priority or give this program cores of its own."
            }
            Self::DeviceContention => "Stop the other work on the device, or give this program a device of its own.",
            Self::MoreWork => {
                "Look at what the program or its input changed at that frame; the hardware is not to blame for this part."
            }
            Self::HostWork => "Profile the host code from that frame on, for example with perf record or simpleperf.",
            Self::HostBlocked => {
                "Move file writes, logging, sleeps and locks out of the frame loop; strace -f -T shows the calls that wait."
            }
            Self::Unexplained => {
                "Run accel-exporter doctor to make more readings available, then record the run again."
            }
        }
    }
}

impl serde::Serialize for Cause {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
