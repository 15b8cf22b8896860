//! The words for a log that says how long the GPU and the CPU were busy with a frame.

use super::evidence::change;
use super::words::duration;
use crate::explain::{Busy, Cause, Report};
use crate::model::FrameLog;
use crate::timeline::FrameSource;

pub fn sentence(busy: &Busy) -> String {
    match busy {
        Busy::Gpu { seconds, from_load } => {
            let how = if *from_load { ", going by its load, which counts other programs too" } else { "" };
            format!("The GPU's busy time went {} a frame{how}.", change(seconds, duration))
        }
        Busy::Cpu { seconds } => format!(
            "The CPU's busy time, which counts the program's own sleeps and waits, went {} a frame.",
            change(seconds, duration)
        ),
        Busy::ClockNotLogged => {
            "So it is the GPU's side; the log has no clock to tell heavier work from a throttle.".into()
        }
        Busy::GpuKeptUp => "The GPU kept up, so it is the CPU's side.".into(),
        Busy::NeitherGrew => {
            "The time went into waiting to present: for vsync, a frame limit or another program.".into()
        }
        Busy::BothGrew => "That no longer fits the old frame, but the CPU may have held the frame up too.".into(),
    }
}

/// `None` where the usual advice holds.
pub fn advice(report: &Report, cause: Cause) -> Option<&'static str> {
    report.frames.source.as_ref().filter(|source| **source == FrameSource::Log(FrameLog::PresentMon))?;
    Some(match cause {
        Cause::Throttle(_) => return None,
        Cause::KernelWork => {
            "Look at what the scene or the settings changed at that frame. A GPU profiler, such as PIX or Nsight, shows which pass grew."
        }
        Cause::HostWork => {
            "Rule out a frame limiter and background work, then profile the program's threads, for example with Windows Performance Analyzer."
        }
        Cause::Governor => "Choose the performance mode in the GPU's driver and in the power plan.",
        _ => {
            "Check vsync, frame limits and power modes. PresentMon's capture application logs the most: busy times, clocks and throttle flags."
        }
    })
}
