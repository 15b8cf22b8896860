//! Tells when a display sets the pace. A program that asks for vsync may not get it, or may be too slow to reach it.
//!
//! The wait for a refresh can fall in any call that waits for the device, so the call does not show it. The clock does:
//! a display's frames keep to its ticks, while errors in any other pace add up from frame to frame.

use super::frame::{Frame, Phase};
use crate::model::statistics::{deviation, median, quantile};

/// Frames are judged in runs of this many, a prime so that a cycle in the work does not pass for ticks.
const RUN: usize = 17;
const WINDOW: usize = 96;
/// Against the spread of single frames. Runs of free ones spread four times as much.
const MOST_SPREAD_OF_RUNS: f64 = 1.4;
/// Of a frame: the least that neither the host nor the device must need.
const LEAST_SLACK: f64 = 0.05;
/// Of a frame: work that adds up to more than it by this much ran side by side.
const LEAST_OVERLAP: f64 = 0.02;
/// Of a refresh. Work that leaves less may have missed it, since the way to the display takes time too.
const MARGIN: f64 = 0.15;
/// Of a refresh: how far uneven work moves a present.
const JITTER: f64 = 0.25;

/// The seconds from one frame to the next, if the latest keep to a display.
pub fn period(frames: &[Frame]) -> Option<f64> {
    let window = frames.last_chunk::<WINDOW>()?;
    window.iter().all(|frame| frame.count == 1 && frame.spent.is_some_and(|spent| spent.vsync)).then_some(())?;
    let intervals = window.each_ref().map(Frame::duration);
    let runs: Vec<f64> = intervals.windows(RUN).map(|run| run.iter().sum()).collect();
    let seconds = median(&runs) / RUN as f64;
    let has_slack = usual(window, |interval, host, device| interval - host.max(device)) >= LEAST_SLACK * seconds;
    (has_slack && deviation(&runs) <= MOST_SPREAD_OF_RUNS * deviation(&intervals)).then_some(seconds)
}

pub fn is_pipelined(frames: &[Frame]) -> bool {
    usual(frames, |interval, host, device| (host + device) / interval - 1.0) >= LEAST_OVERLAP
}

fn usual(frames: &[Frame], value: impl Fn(f64, f64, f64) -> f64) -> f64 {
    let each = |frame: &Frame| frame.host_and_device().map(|(host, device)| value(frame.duration(), host, device));
    quantile(frames.iter().filter_map(each), 0.5)
}

/// The wait up to the first refresh that the work was in time for.
pub fn idle(frame: &Frame, period: f64) -> f64 {
    let Some(phases) = frame.phases().filter(|_| frame.spent.is_some_and(|spent| spent.vsync)) else { return 0.0 };
    let waits = [Phase::HostBlocked, Phase::Queueing, Phase::Idle].map(|phase| phases[phase as usize]);
    let slack: f64 = waits.iter().sum();
    let busy = frame.duration() - slack;
    slack.min(((busy / period + MARGIN).ceil() + JITTER) * period - busy)
}
