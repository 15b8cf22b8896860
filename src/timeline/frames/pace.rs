//! Tells waiting for the next frame from being held up: both are time with no thread running and the device empty.

use super::display;
use super::frame::Frame;
use crate::model::statistics::{median, quantile};

/// The latest frames are judged together, each time that half as many more have come.
const WINDOW: usize = 32;
/// How far back a new pace holds. A bound keeps the cost linear if the pace keeps changing.
const RECLASSIFIED: usize = 40_000;
/// The earlier frames are looked at in this many places, however many they are.
const PLACES: usize = 16;
/// Host time is reported too coarsely to show the slack in shorter frames.
const SHORTEST_PACE_SECONDS: f64 = 0.004;
/// A spread lies between these quantiles, which a stall or two do not move.
const LOW: f64 = 0.1;
const HIGH: f64 = 0.9;
/// Of a frame. Less time off the CPU is the scheduler's doing.
const LEAST_SLACK: f64 = 0.05;
/// The slack makes up for the work if intervals spread this much less than work that spreads by this share of a frame.
const STEADIER: f64 = 0.7;
const LEAST_SPREAD_OF_WORK: f64 = 0.02;
/// Intervals this many times as steady as the work need nothing else.
const FAR_STEADIER: f64 = 3.0;
/// A timer also makes up for a late frame, so runs of frames spread no more than the work does. Without one, their
/// spread grows with their length. A prime, so that a cycle in the work does not hide that.
const RUN: usize = 7;
/// Work may be too steady to show that, but no loop falls on a camera's or a display's rate this exactly by chance.
const COMMON_RATES: [f64; 12] = [10.0, 15.0, 20.0, 24.0, 25.0, 30.0, 50.0, 60.0, 90.0, 120.0, 144.0, 240.0];
const RATE_TOLERANCE: f64 = 0.002;
/// Once there are this many windows before it, one of them must have had a window's period, to within this.
const EARLIER_WINDOWS: usize = 4;
const SAME_PERIOD: f64 = 0.01;
/// Of a frame: how far timers' wake-ups move intervals.
const TIMER_JITTER: f64 = 0.05;
/// Of the wait and of the growth: a wait that changed by less is the same wait.
const SAME_WAIT: f64 = 0.25;
/// Gaps are the callers' if they are this share of the time, and an interval mostly differs from the next by this share.
const DOMINANT: f64 = 0.3;
const IRREGULAR: f64 = 0.2;
/// They must be so from the start, but for a short warm-up: gaps that turn irregular later are a slowdown.
const ON_DEMAND_WITHIN: u64 = 48;
/// Many programs first run flat out for a moment, to fill caches or a queue.
const WARM_UP_SECONDS: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    #[default]
    FlatOut,
    /// `slack` is the usual wait when the pace was found.
    Paced {
        seconds: f64,
        slack: f64,
    },
    /// By a display. `is_pipelined` once the host's and the device's work have been seen to overlap.
    Vsync {
        seconds: f64,
        is_pipelined: bool,
    },
    OnDemand,
}

impl Pace {
    /// Of fewer frames none is known, so that waits for the next frame count as work.
    pub const FEWEST_FRAMES: u64 = WINDOW as u64;

    /// The interval that the program holds to.
    pub fn seconds(self) -> Option<f64> {
        match self {
            Self::Paced { seconds, .. } | Self::Vsync { seconds, .. } => Some(seconds),
            Self::FlatOut | Self::OnDemand => None,
        }
    }

    /// Call it for each new frame. A new pace holds for the earlier frames too.
    pub(super) fn update(&mut self, frames: &mut [Frame]) {
        let before = *self;
        if let Some(window) = frames.last_chunk::<WINDOW>()
            && (window[WINDOW - 1].number + 1).is_multiple_of(WINDOW as u64 / 2)
            && window.iter().all(|frame| frame.count == 1)
        {
            *self = self.by_a_display(frames, window).unwrap_or_else(|| self.after(frames, window));
        }
        let changed = if *self == before { 1 } else { RECLASSIFIED };
        for frame in frames.iter_mut().rev().take(changed) {
            frame.set_pipelined(matches!(self, Self::Vsync { is_pipelined: true, .. }));
            frame.set_idle(self.idle(frame));
        }
    }

    /// A slower pace is refreshes that were missed.
    fn by_a_display(self, frames: &[Frame], window: &[Frame]) -> Option<Self> {
        let (known, was_pipelined) = match self {
            Self::Vsync { seconds, is_pipelined } => (Some(seconds), is_pipelined),
            _ => (None, false),
        };
        let is_faster = |seconds: &f64| known.is_none_or(|known| *seconds < known * (1.0 - 2.0 * TIMER_JITTER));
        let seconds = display::period(frames, |seconds| was_faster(frames, seconds)).filter(is_faster).or(known)?;
        Some(Self::Vsync { seconds, is_pipelined: was_pipelined || display::is_pipelined(window) })
    }

    fn after(self, frames: &[Frame], window: &[Frame]) -> Self {
        let (seconds, slack) = (period(window), quantile(window.iter().map(Frame::not_running), 0.5));
        // Among thousands of windows some look paced by chance, but only a timer gives two the same period.
        let confirms = |earlier: &[Frame]| {
            (period(earlier) / seconds - 1.0).abs() <= SAME_PERIOD && (is_even(earlier) || looks_paced(earlier))
        };
        let mut earlier = frames.rchunks_exact(WINDOW).skip(1).take(EARLIER_WINDOWS);
        let is_paced = looks_paced(window) && (earlier.len() < EARLIER_WINDOWS || earlier.any(confirms));
        let off_tick = |ticks: f64| (ticks.round() - ticks).abs();
        let is_early = window[WINDOW - 1].number < ON_DEMAND_WITHIN
            || (frames[0].number == 0 && window[0].span.start.seconds_since(frames[0].span.start) < WARM_UP_SECONDS);
        let is_on_demand = || is_early && !is_starved(window) && window.chunks(WINDOW / 2).all(has_irregular_gaps);
        match self {
            // A slower pace is an overrun of this one; a faster one was overrun so far.
            Self::Paced { seconds: pace, .. } if is_paced && seconds < pace * (1.0 - 2.0 * TIMER_JITTER) => {
                Self::Paced { seconds, slack }
            }
            // The frame grew and the wait did not give way, so it was a fixed wait all along.
            Self::Paced { seconds: pace, slack: usual }
                if seconds > pace * (1.0 + TIMER_JITTER)
                    && (slack - usual).abs() < (seconds - pace).min(usual) * SAME_WAIT
                    && quantile(window.iter().map(|frame| off_tick(frame.duration() / pace)), 0.5) > TIMER_JITTER =>
            {
                Self::FlatOut
            }
            Self::OnDemand if is_paced => Self::Paced { seconds, slack },
            // A program that ran faster before is being held up now, however evenly.
            Self::FlatOut if is_paced && !was_faster(frames, seconds) => Self::Paced { seconds, slack },
            Self::FlatOut if is_on_demand() => Self::OnDemand,
            _ => self,
        }
    }

    fn idle(self, frame: &Frame) -> f64 {
        match self {
            Self::FlatOut => 0.0,
            Self::OnDemand => (frame.not_running() - frame.spent.map_or(0.0, |spent| spent.paused.into())).max(0.0),
            Self::Vsync { seconds, .. } => display::idle(frame, seconds),
            // Up to the first tick after the work was done.
            Self::Paced { seconds, .. } => {
                let busy = frame.duration() - frame.not_running();
                frame.not_running().min(((busy / seconds).ceil().max(1.0) + TIMER_JITTER) * seconds - busy)
            }
        }
    }
}

fn runs(window: &[Frame], share: f64) -> f64 {
    quantile(window.windows(RUN).map(|run| run.iter().map(Frame::duration).sum()), share)
}

fn period(window: &[Frame]) -> f64 {
    runs(window, 0.5) / RUN as f64
}

fn is_even(window: &[Frame]) -> bool {
    let at = |share| quantile(window.iter().map(Frame::duration), share);
    at(HIGH) - at(LOW) <= 2.0 * TIMER_JITTER * period(window)
}

/// Waits for a CPU are irregular gaps too.
fn is_starved(window: &[Frame]) -> bool {
    let total = |value: fn(&Frame) -> f64| window.iter().map(value).sum::<f64>();
    total(Frame::not_running) - total(|frame| frame.spent.map_or(0.0, |spent| spent.run_queue.into()))
        < DOMINANT * total(Frame::duration) / 2.0
}

fn looks_paced(window: &[Frame]) -> bool {
    let at = |share, value: fn(&Frame) -> f64| quantile(window.iter().map(value), share);
    let spread = |value| at(HIGH, value) - at(LOW, value);
    let (of_intervals, of_work) = (spread(Frame::duration), spread(|frame| frame.duration() - frame.not_running()));
    let (seconds, mean) = (period(window), window.iter().map(Frame::duration).sum::<f64>() / WINDOW as f64);
    let is_at = |rate: &f64| (mean * rate - 1.0).abs() <= RATE_TOLERANCE;
    let makes_up = of_work >= LEAST_SPREAD_OF_WORK * seconds
        && of_intervals <= STEADIER * of_work
        && runs(window, HIGH) - runs(window, LOW) <= of_work;
    // Where a step comes before a frame's first launch, it shifts the launches once, and so lengthens some runs.
    let hides_a_step = of_work >= (2.0 * TIMER_JITTER * seconds).max(FAR_STEADIER * of_intervals);
    seconds >= SHORTEST_PACE_SECONDS
        && at(0.5, Frame::surely_not_running) >= LEAST_SLACK * seconds
        && (makes_up || hides_a_step || (is_even(window) && COMMON_RATES.iter().any(is_at)))
}

/// From one frame to the next, since a step between two steady levels has a wide spread too.
pub fn has_irregular_gaps(frames: &[Frame]) -> bool {
    let total = |value: fn(&Frame) -> f64| frames.iter().map(value).sum::<f64>();
    let changes: Vec<f64> =
        frames.windows(2).map(|pair| (pair[1].not_running() - pair[0].not_running()).abs()).collect();
    total(Frame::not_running) >= DOMINANT * total(Frame::duration)
        && median(&changes) >= IRREGULAR * quantile(frames.iter().map(Frame::duration), 0.5)
}

fn was_faster(frames: &[Frame], seconds: f64) -> bool {
    let warm_up =
        |frame: &Frame| frames[0].number == 0 && frame.span.start.seconds_since(frames[0].span.start) < WARM_UP_SECONDS;
    let frames = &frames[frames.partition_point(warm_up)..];
    let mut stretches = frames.chunks_exact(WINDOW / 2).step_by((frames.len() / WINDOW / PLACES).max(1));
    stretches.any(|stretch| seconds > quantile(stretch.iter().map(Frame::duration), 0.5) * (1.0 + 2.0 * TIMER_JITTER))
}
