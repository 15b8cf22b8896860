//! What to try about each cause.

use crate::explain::{Cause, Report, Slowdown};
use crate::model::ThrottleReason::{Cap, Power, Quota, Thermal, Voltage};

/// Of a slowdown. A smaller cause is often a larger one's side effect, such as a thread that spins for longer.
const LEAST_SHARE_ADVISED: f64 = 0.15;

/// Whether a reader is told what to try about the cause at `index`.
pub fn is_advised(slowdown: &Slowdown, index: usize) -> bool {
    let (own, earlier) = (&slowdown.causes[index], &slowdown.causes[..index]);
    let is_large = index == 0 || own.seconds >= LEAST_SHARE_ADVISED * slowdown.added_seconds();
    is_large && earlier.iter().all(|earlier| earlier.cause != own.cause)
}

pub fn advice(report: &Report, cause: Cause) -> &'static str {
    if let Some(advice) = super::busy_times::advice(report, cause) {
        return advice;
    }
    match cause {
        // What a log lacks is no fault of this machine, so `doctor` is the wrong advice.
        _ if report.from_saved_log && !matches!(cause, Cause::Throttle(_)) => {
            "A saved log has no throttle flags and no phases. Log under accel-exporter run, with --frames.mangohud or --frames.gfxinfo, to have the cause named."
        }
        Cause::Throttle(Thermal) => {
            "Cool it better (fan, heat sink, case), or do less work a second so that it stays below its trip point."
        }
        Cause::Throttle(Power) => {
            "Raise the power limit if the supply and cooling allow it, or plan for the later frame time: it is the sustained speed."
        }
        Cause::Throttle(Voltage) => {
            "Use a stronger power supply and a short, thick cable, and unplug what else draws from it."
        }
        Cause::Throttle(Quota) => {
            "Raise the container's or service's CPU limit, or run fewer threads so that they fit in it."
        }
        Cause::Throttle(Cap) => {
            "Turn off battery saver or choose a performance mode. If the cap stays, it is the sustained speed: move work off that part or lower the frame rate."
        }
        Cause::Governor => {
            "Keep that part busy by overlapping one frame's work with the next, or choose the performance governor."
        }
        Cause::Firmware => {
            "Check the power mode, the charger, the cooling and the BIOS's power limits; turbostat shows more. Turbo also falls as more cores get busy."
        }
        Cause::Migration => {
            "Pin the busy threads to the fast cores (sched_setaffinity, or a performance hint session on Android), with no more threads than those cores."
        }
        Cause::CpuContention => {
            "Find the other work with top, and stop it, lower its priority or give this program cores of its own."
        }
        Cause::DeviceContention => "Stop the other work on the device, or give this program a device of its own.",
        Cause::MoreWork => {
            "Look at what the program or its input changed at that point; the hardware is not to blame for this part."
        }
        Cause::KernelWork => {
            "Look at what changed in that kernel's arguments or data at that point: loop counts, branches taken, memory access."
        }
        Cause::HostWork => "Profile the host code from that point on, for example with perf record or simpleperf.",
        Cause::HostBlocked => {
            "Move file writes, logging, sleeps and locks out of the frame loop; strace -f -T shows the calls that wait."
        }
        Cause::Compilation => {
            "Build each program or pipeline once, before the loop or on another thread, and keep it. A new shape or constant often means a new build."
        }
        Cause::Communication => {
            "With collectives, compare the ranks' reports: the others wait for the one whose collectives are shortest. If all grew alike, or copies did, look at the network or the links between the GPUs."
        }
        Cause::Unexplained => "Run accel-exporter doctor to make more readings available, then record the run again.",
    }
}
