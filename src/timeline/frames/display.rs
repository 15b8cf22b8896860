//! Tells when a display sets the pace. A program that asks for vsync may not get it, or may be too slow to reach it.
//!
//! The wait for a refresh can fall in any call that waits for the device, so the call does not show it. The clock does:
//! a display's frames keep to its ticks, while errors in any other pace add up from frame to frame.

use super::frame::{Frame, Phase};
use crate::model::statistics::{deviation, median, quantile};

/// Frames are judged in runs of these lengths, primes so that a cycle in the work does not pass for ticks.
const RUNS: [usize; 3] = [7, 11, 17];
/// A few frames keep to ticks by chance, and a long program has many chances. So more are judged as they come.
const FEWEST_FRAMES: usize = 128;
const MOST_FRAMES: usize = 384;
/// Against the spread of single frames. Runs of free ones spread more by the root of their length.
const MOST_SPREAD_OF_RUNS: f64 = 1.4;
/// On a busy host neighbouring frames wake late alike, so single ones hardly spread. Runs may then spread by this share of
/// a frame, if the other share of it is a wait in the driver with the device empty.
const LATENESS: (f64, f64) = (0.15, 0.5);
/// Of a frame: the least that neither the host nor the device must need.
const LEAST_SLACK: f64 = 0.05;
/// Of a frame: work that adds up to more than it by this much ran side by side.
const LEAST_OVERLAP: f64 = 0.02;
/// Of a refresh. Work that leaves less may have missed it, since the way to the display takes time too.
const MARGIN: f64 = 0.15;
/// Of a refresh: how far uneven work moves a present.
const JITTER: f64 = 0.25;

/// The seconds from one frame to the next, if the latest keep to a display. `was_faster` is asked of such a figure.
pub fn period(frames: &[Frame], was_faster: impl Fn(f64) -> bool) -> Option<f64> {
    let window = Some(&frames[frames.len().saturating_sub(MOST_FRAMES)..]).filter(|own| own.len() >= FEWEST_FRAMES)?;
    window.iter().all(|frame| frame.count == 1 && frame.spent.is_some_and(|spent| spent.vsync)).then_some(())?;
    let queued = |frame: &Frame| Some(frame.phases()?[Phase::Queueing as usize] / frame.duration());
    let intervals = Vec::from_iter(window.iter().map(Frame::duration));
    // Another program on the GPU makes for such waits too, but it slows the frames when it comes.
    let may_be_late = quantile(window.iter().filter_map(queued), 0.5) >= LATENESS.1 && !was_faster(median(&intervals));
    let seconds = tick(&intervals, if may_be_late { LATENESS.0 } else { 0.0 })?;
    (usual(window, |interval, host, device| interval - host.max(device)) >= LEAST_SLACK * seconds).then_some(seconds)
}

fn tick(intervals: &[f64], lateness: f64) -> Option<f64> {
    let runs = |length: usize| Vec::from_iter(intervals.windows(length).map(|run| run.iter().sum::<f64>()));
    let (most, [.., longest]) = ((MOST_SPREAD_OF_RUNS * deviation(intervals)).max(lateness * median(intervals)), RUNS);
    RUNS.iter().all(|length| deviation(&runs(*length)) <= most).then(|| median(&runs(longest)) / longest as f64)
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

#[cfg(test)]
mod tests {
    use super::{MOST_FRAMES, tick};

    #[test]
    fn an_hour_of_free_frames_never_keeps_to_ticks_and_a_displays_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let errors = Vec::from_iter((0..216_000).map(|_| 0.002 * random.f64()));
        for errors in errors.chunks_exact(MOST_FRAMES) {
            assert_eq!(tick(&Vec::from_iter(errors.iter().map(|error| 0.016 + error)), 0.0), None);
            let shown = Vec::from_iter(errors.windows(2).map(|pair| 0.016 + pair[1] - pair[0]));
            assert!(tick(&shown, 0.0).is_some_and(|seconds| (seconds - 0.016).abs() < 1e-4));
        }
    }
}
