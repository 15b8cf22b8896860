//! The vocabulary of causes.

use crate::model::ThrottleReason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Throttle(ThrottleReason),
    Governor,
    Firmware,
    Migration,
    CpuContention,
    DeviceContention,
    MoreWork,
    KernelWork,
    HostWork,
    HostBlocked,
    Compilation,
    Communication,
    Unexplained,
}

impl Cause {
    pub fn all() -> impl Iterator<Item = Self> {
        let hardware = [Self::Governor, Self::Firmware, Self::Migration, Self::CpuContention, Self::DeviceContention];
        let others = [
            Self::MoreWork,
            Self::KernelWork,
            Self::HostWork,
            Self::HostBlocked,
            Self::Compilation,
            Self::Communication,
            Self::Unexplained,
        ];
        ThrottleReason::ALL.into_iter().map(Self::Throttle).chain(hardware).chain(others)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Throttle(reason) => reason.name(),
            Self::Governor => "governor",
            Self::Firmware => "firmware",
            Self::Migration => "migration",
            Self::CpuContention => "cpu_contention",
            Self::DeviceContention => "device_contention",
            Self::MoreWork => "more_work",
            Self::KernelWork => "kernel_work",
            Self::HostWork => "host_work",
            Self::HostBlocked => "host_blocked",
            Self::Compilation => "compilation",
            Self::Communication => "communication",
            Self::Unexplained => "unexplained",
        }
    }

    /// Whether something besides the timings bears it out. The other causes are what a busy machine's noise looks like.
    pub(super) fn has_its_own_evidence(self) -> bool {
        !matches!(
            self,
            Self::CpuContention
                | Self::KernelWork
                | Self::Communication
                | Self::HostWork
                | Self::HostBlocked
                | Self::Unexplained
        )
    }
}

impl serde::Serialize for Cause {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
