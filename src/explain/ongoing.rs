//! What each cause adds to a running program's frames now.

use std::collections::BTreeMap;

use super::attribute::without_noise;
use super::detect::points;
use super::detect::spikes::LEAD_UP_FRAMES;
use super::{Cause, OldSlowdown, Shape, Shift, Slowdown, hitches, slowdowns};
use crate::model::Time;
use crate::timeline::{Frame, Join, Program};

/// Few, since every running program is searched every few seconds.
const BLOCKS: usize = 1024;
/// Enough for a steady mean of the frame time now.
const RECENT_FRAMES: usize = 100;
/// Among fewer, stalls that keep coming pass for pauses.
const FRAMES_FOR_NOISE: usize = 1000;
/// A remembered slowdown is over once frames have been fast for half of this: a moment of them is no recovery.
const LATELY_SECONDS: f64 = 10.0;
/// A slowdown in the oldest of this many parts of the history has too few frames before it to be found for sure.
const HISTORY_PARTS: u32 = 5;
/// Until then no frame is about to be dropped, and each search knows more than the last.
const LONG_HISTORY_SECONDS: f64 = 300.0;
/// A program that has made no frame for both is not slow, but at rest.
const STOPPED_SECONDS: f64 = 10.0;
const STOPPED_FRAMES: f64 = 10.0;

/// Remembers slowdowns that began longer ago than the live history reaches.
#[derive(Clone, Debug, Default)]
pub struct OngoingSlowdowns {
    slowdowns: Vec<Slowdown>,
    /// The usual work of the latest frames; 0 if they have stopped coming.
    recent_seconds: f64,
    old: Option<OldSlowdown>,
    hitches_counted_to: Time,
    is_finished: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SlowedBy {
    /// Of the latest frames' work, the share that slowdowns add.
    pub share: f64,
    pub old: Option<OldSlowdown>,
}

impl OngoingSlowdowns {
    pub fn update(&mut self, join: &Join, program: &Program) {
        let (Some(span), Some(last)) = (program.span(), program.frames().last()) else { return self.slowdowns.clear() };
        let quiet = join.history.newest().seconds_since(span.end);
        let has_stopped =
            join.history.covers(span.end) && quiet > STOPPED_SECONDS.max(STOPPED_FRAMES * last.duration());
        let mut found = slowdowns::of_frames(join, program, BLOCKS);
        found.retain(|slowdown| slowdown.ongoing);
        let onset = found.iter().filter(|new| new.shape != Shape::Spikes).map(|new| new.at).max().unwrap_or_default();
        let frames = program.frames();
        let since_onset = &frames[frames.partition_point(|frame| frame.span.start < onset)..];
        self.recent_seconds = if has_stopped { 0.0 } else { usual_work(since_onset) };
        // Once the frames before it have been dropped, a slowdown stands for as long as frames stay slow.
        let fading = span.start + span.end.since(span.start) / HISTORY_PARTS;
        let is_full = frames[0].number > 0 || span.seconds() > LONG_HISTORY_SECONDS;
        let halfway = |slowdown: &Slowdown| slowdown.before_seconds + slowdown.added_seconds() / 2.0;
        let lately = || frames.iter().rev().take_while(|frame| span.end.seconds_since(frame.span.end) < LATELY_SECONDS);
        let is_still_slow = |level: f64| {
            let slow = lately().filter(|frame| frame.work() >= level).map(|frame| frame.span.seconds());
            has_stopped || self.recent_seconds >= level || slow.sum::<f64>() >= LATELY_SECONDS / 2.0
        };
        // A later one that began from fast frames takes its place.
        let is_replaced = |level: f64| {
            found.iter().any(|new| new.is_of_all_frames() && new.at > fading && new.before_seconds < level)
        };
        self.slowdowns.retain(|known| {
            known.shape != Shape::Spikes
                && known.at <= fading
                && is_full
                && is_still_slow(halfway(known))
                && !is_replaced(halfway(known))
        });
        self.old =
            self.slowdowns.first().filter(|first| self.recent_seconds >= halfway(first)).map(|first| OldSlowdown {
                age_seconds: span.end.seconds_since(first.at),
                work: Shift { before: first.before_seconds, after: self.recent_seconds },
                cause: first.causes[0].cause,
            });
        // What is found there again rests on fewer frames, whatever cause it is given now.
        found.retain(|new| {
            new.shape == Shape::Spikes
                || new.at > fading
                || self.slowdowns.iter().all(|known| new.before_seconds >= halfway(known))
        });
        self.slowdowns.append(&mut found);
        self.count_hitches(join, program, has_stopped);
    }

    /// For a program that has ended.
    pub fn finish(&mut self, join: &Join, program: &Program) {
        self.count_hitches(join, program, true);
        *self = Self { is_finished: true, ..Self::default() };
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// A frame is judged once enough have followed it to tell a hitch from a step.
    fn count_hitches(&mut self, join: &Join, program: &Program, has_stopped: bool) {
        let frames = program.frames();
        let Some(last) = frames.iter().rev().nth(if has_stopped { 0 } else { LEAD_UP_FRAMES }) else { return };
        let (from, to) = (self.hitches_counted_to, last.span.end);
        self.hitches_counted_to = from.max(to);
        let index = |time| frames.partition_point(|frame| frame.span.start < time);
        let long = hitches::find(program, index(from)..index(to));
        for hitch in hitches::explain(join, program, &long) {
            let cause = hitch.causes.first().map_or(Cause::Unexplained, |finding| finding.cause);
            program
                .app
                .frames
                .lock()
                .iter_mut()
                .for_each(|totals| *totals.hitches.entry(cause.name()).or_default() += 1);
        }
    }

    pub fn slowed_by(&self) -> SlowedBy {
        let share = self.seconds_by_cause().values().sum::<f64>() / self.recent_seconds.max(f64::MIN_POSITIVE);
        SlowedBy { share, old: self.old }
    }

    /// Every cause, at zero if it adds nothing. Lasting slowdowns add up to the latest frames less the baseline.
    pub fn seconds_by_cause(&self) -> BTreeMap<Cause, f64> {
        let lasting = || self.slowdowns.iter().filter(|slowdown| slowdown.shape != Shape::Spikes);
        let baseline = lasting().map(|slowdown| slowdown.before_seconds).fold(f64::MAX, f64::min);
        let scale = (self.recent_seconds - baseline).max(0.0) / lasting().map(Slowdown::added_seconds).sum::<f64>();
        let mut seconds: BTreeMap<Cause, f64> = Cause::all().map(|cause| (cause, 0.0)).collect();
        for slowdown in self.slowdowns.iter().filter(|_| self.recent_seconds > 0.0) {
            // Spikes are spread over the frames between them.
            let share = if slowdown.shape == Shape::Spikes { slowdown.slow_share } else { scale };
            slowdown
                .causes
                .iter()
                .for_each(|finding| *seconds.entry(finding.cause).or_default() += finding.seconds * share);
        }
        seconds
    }
}

/// Of the latest frames, without pauses and spikes, as a slowdown's own levels are.
fn usual_work(frames: &[Frame]) -> f64 {
    let all = points::of_frames(&frames[frames.len().saturating_sub(FRAMES_FOR_NOISE)..]);
    let kept = without_noise(&all, std::slice::from_ref(&(0..all.len())));
    let latest = kept.into_iter().flat_map(|range| &all[range]).rev().take(RECENT_FRAMES);
    points::mean(&latest.copied().collect::<Vec<_>>())
}
