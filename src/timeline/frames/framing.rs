//! Holds a program's records until they are ready to be folded into frames.

use std::sync::Arc;
use std::time::Duration;

use super::activity::{Activity, ActivityKind};
use super::builder::{FrameBuilder, Nesting};
use super::chooser::Chooser;
use super::inference;
use super::pace::Pace;
use crate::model::{FrameLog, Span, Time};
use crate::timeline::{Frame, FrameSource, Operation, OperationTotals};

/// A frame's timings and the hardware samples that cover it have arrived by then.
const SETTLING: Duration = Duration::from_millis(700);
/// Behind long kernels or a deep queue, timings come later. Twice their recent delay is waited for, up to this.
const LONGEST_TIMING_WAIT: Duration = Duration::from_secs(60);
/// Less than this may be all set-up.
const ENOUGH_TO_INFER: Duration = Duration::from_secs(2);
/// The longest wait for a seldom kernel to show that it marks the frames.
const ENOUGH_FOR_SLOW_FRAMES: Duration = Duration::from_secs(20);
/// Long enough for six frames of 20 s.
const LONGEST_WAIT_FOR_A_PATTERN: Duration = Duration::from_secs(120);
/// A pattern is lost when its kernel has been missing for both: longer than any hitch.
const LOST_AFTER_FRAMES: f64 = 10.0;
const LOST_AFTER_SECONDS: f64 = 5.0;
/// Fewer launches of other operations in that time are a pause or a tear-down.
const LAUNCHES_OF_A_NEW_PATTERN: u64 = 50;
/// Of the program's records. What is later is on another clock than theirs, and would make all that follow seem late.
const FURTHEST_AHEAD: Duration = Duration::from_secs(10);
/// Each record pays for this many looks at one, so that a full window with nothing new takes no time.
const SCANS_FOR_A_RECORD: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Framing {
    pub operations: Vec<Operation>,
    pub frames: Vec<Frame>,
    pub source: Option<FrameSource>,
    /// The longest of the patterns that it has left. It may come back to it, as training does after validation.
    pub earlier: Option<(FrameSource, Vec<Frame>, Pace)>,
    /// How many of the latest frames have not been added to the app's totals.
    pub uncounted: usize,
    pub chooser: Chooser,
    /// The records that wait to be folded.
    window: Vec<Activity>,
    /// All the others, until the review.
    folded: Option<Vec<Activity>>,
    /// Frames that end by then were counted before they were cut anew.
    counted_to: Time,
    /// How many records `advance` may still look at.
    scan_budget: usize,
    pub builder: FrameBuilder,
    newest: Time,
    /// How late the timings since the last `advance` came, and so how long to wait for those to come.
    lateness: Option<Duration>,
    timing_wait: Duration,
    /// Since the last record; `None` if one came since the last `advance`.
    quiet_since: Option<Time>,
}

impl Framing {
    pub fn new(frame_kernel: Option<&str>) -> Self {
        Self { chooser: Chooser::new(frame_kernel), folded: Some(Vec::new()), ..Self::default() }
    }

    /// A copy of what has been folded.
    pub fn without_records(&self) -> Self {
        Self {
            operations: self.operations.clone(),
            frames: self.frames.clone(),
            source: self.source.clone(),
            chooser: self.chooser.clone(),
            builder: self.builder.clone(),
            ..Self::default()
        }
    }

    /// The index of the operation that counts into `series`.
    pub fn operation(&mut self, series: Arc<OperationTotals>, cpus: u32, nesting: Nesting) -> u32 {
        let known = self.operations.iter().position(|operation| Arc::ptr_eq(&operation.totals, &series));
        known.unwrap_or_else(|| {
            self.operations.push(Operation::new(series, cpus, nesting));
            self.operations.len() - 1
        }) as u32
    }

    /// The operation for those of a transfer's launches that go to or come from another device.
    pub fn between_devices(&mut self, transfer: u32) -> u32 {
        let Operation { totals, cpus, .. } = &self.operations[transfer as usize];
        let (totals, cpus) = (totals.clone(), *cpus);
        let is_it = |each: &Operation| each.is_between_devices && Arc::ptr_eq(&each.totals, &totals);
        let known = self.operations.iter().position(is_it);
        known.unwrap_or_else(|| {
            let mut new = Operation::new(totals, cpus, Nesting::Alone);
            new.is_between_devices = true;
            self.operations.push(new);
            self.operations.len() - 1
        }) as u32
    }

    pub fn note(&mut self, activity: Activity) {
        self.chooser.has_marks |= matches!(activity.kind, ActivityKind::Mark);
        self.chooser.has_presents |= matches!(activity.kind, ActivityKind::Present { .. });
        (self.newest, self.quiet_since) = (self.newest.max(activity.at), None);
        if matches!(activity.kind, ActivityKind::Timing { .. }) {
            self.lateness = self.lateness.max(Some(self.newest.since(activity.at)));
        }
        self.note_aside(activity);
    }

    /// For what is no sign of life from the program itself.
    pub fn note_aside(&mut self, activity: Activity) {
        if activity.at.since(self.newest) > FURTHEST_AHEAD {
            return;
        }
        self.window.push(activity);
        self.scan_budget = (self.scan_budget + SCANS_FOR_A_RECORD).min(SCANS_FOR_A_RECORD * self.window.len());
    }

    pub fn add_logged(&mut self, log: FrameLog, end: Time, duration: Duration) {
        self.set_source(FrameSource::Log(log));
        let earliest = self.frames.last().map_or(Time(0), |last| last.span.end);
        // Logged frames may overlap, but are kept in order.
        let span = Span::new((end - duration).max(earliest), end.max(earliest));
        self.frames.push(Frame::after(&self.frames, 1, span, duration.as_secs_f32(), None));
        self.uncounted += 1;
    }

    /// If more than `room` records wait, folds the older half, ready or not.
    pub fn keep_within(&mut self, room: usize) {
        if self.folded.as_ref().is_some_and(|folded| folded.len() + self.window.len() > room) {
            self.review();
        }
        if self.window.len() > room {
            self.chooser.inferred_at_length = 0;
            self.choose_boundary();
            self.fold(self.window.len() / 2);
            // Its room was larger while there were fewer programs.
            self.window.shrink_to(room + 1);
        }
    }

    pub fn holds_records_older_than(&self, age: Duration) -> bool {
        let first = self.folded.as_ref().and_then(|folded| folded.first().or(self.window.first()));
        first.is_some_and(|first| self.newest.since(first.at) > age)
    }

    /// Frames are first cut by a guess from the first seconds, which metrics cannot wait beyond. Once, when the records
    /// are all there or have no more room, this cuts them anew by what they show as a whole, if they show one pattern.
    pub fn review(&mut self) {
        let Some(mut window) = self.folded.take() else { return };
        window.extend(&self.window);
        let operations = self.operations.iter().map(Operation::uncut).collect();
        let counted_to = self.counted_to();
        let (chooser, &mut Self { newest, timing_wait, .. }) = (self.chooser.afresh(), &mut *self);
        let mut anew = Self { operations, chooser, window, counted_to, newest, timing_wait, ..Self::default() };
        anew.choose_boundary();
        if anew.source.is_some() {
            let settled = anew.window.partition_point(|activity| activity.at < newest - SETTLING.max(timing_wait));
            anew.fold(anew.through_last_inferred_launch(&anew.window[..settled]).unwrap_or(settled));
            anew.window.shrink_to_fit();
            *self = anew;
        }
    }

    /// Folds the records that have settled.
    pub fn advance(&mut self, now: Time) {
        if let Some(lateness) = self.lateness.take() {
            self.timing_wait = (2 * lateness).max(self.timing_wait / 2).min(LONGEST_TIMING_WAIT);
        }
        let idle = now.since(*self.quiet_since.get_or_insert(now)) > self.timing_wait;
        let waits_for_timings = !idle && self.quiet_since != Some(now);
        let Some(left) = self.scan_budget.checked_sub(self.window.len()).filter(|_| !waits_for_timings) else { return };
        self.scan_budget = left;
        self.window.sort_by_key(Activity::order);
        if self.has_lost_its_pattern(LOST_AFTER_SECONDS, LAUNCHES_OF_A_NEW_PATTERN) {
            self.builder.drop_boundary();
            self.chooser.inferred_at_length = 0;
        }
        let (Some(&first), Some(&last)) = (self.window.first(), self.window.last()) else { return };
        let seen = last.at.since(first.at);
        let seen_enough = || seen >= ENOUGH_FOR_SLOW_FRAMES || !inference::may_have_longer_frames(&self.window);
        if self.builder.boundary().is_some() || (seen >= ENOUGH_TO_INFER && seen_enough()) {
            self.choose_boundary();
        }
        let older_than = |age| self.window.partition_point(|activity| activity.at < last.at - age);
        let settled = match self.builder.boundary() {
            Some(_) if idle => self.window.len(),
            Some(_) => older_than(SETTLING.max(self.timing_wait)),
            None => older_than(LONGEST_WAIT_FOR_A_PATTERN),
        };
        // What follows the last launch of an inferred kernel waits for the next, since it may be a new pattern.
        self.fold(self.through_last_inferred_launch(&self.window[..settled]).unwrap_or(settled));
    }

    pub fn finish(&mut self) {
        self.review();
        self.window.sort_by_key(Activity::order);
        // Nothing more will come, so a much shorter absence shows that the last frame never ended.
        if self.has_lost_its_pattern(SETTLING.as_secs_f64(), 0) {
            self.fold(self.through_last_inferred_launch(&self.window).unwrap_or(0));
            self.builder.drop_boundary();
        }
        self.chooser.inferred_at_length = 0;
        self.choose_boundary();
        self.fold(self.window.len());
        self.window = Vec::new();
        let before = self.frames.len();
        self.builder.finish(&mut self.operations, &mut self.frames);
        self.uncounted += self.frames.len() - before;
        // A tear-down with a pattern of its own is not what the program was about.
        let outlasts = |frames: &[Frame]| seconds(frames) > inference::RECENCY_WEIGHT * seconds(&self.frames);
        if let Some((source, frames, pace)) = self.earlier.take().filter(|(_, frames, _)| outlasts(frames)) {
            (self.source, self.frames, self.builder.pace, self.uncounted) = (Some(source), frames, pace, 0);
        }
    }

    /// How many of `activities` come up to the inferred kernel's last launch; `None` if no inferred kernel is in force.
    fn through_last_inferred_launch(&self, activities: &[Activity]) -> Option<usize> {
        let boundary = self.builder.boundary()?;
        let marks = |activity: &Activity| matches!(activity.kind, ActivityKind::Launches { operation, .. } if boundary.marker(operation).is_some());
        self.source.as_ref()?.is_inferred().then(|| activities.iter().rposition(marks).map_or(0, |index| index + 1))
    }

    fn has_lost_its_pattern(&self, seconds: f64, other_launches: u64) -> bool {
        let since = self.through_last_inferred_launch(&self.window).map_or(&[][..], |count| &self.window[count..]);
        let launches = since.iter().filter_map(|activity| match activity.kind {
            ActivityKind::Launches { count, .. } => Some((activity.at, u64::from(count))),
            _ => None,
        });
        let (last, count) = launches.fold((Time(0), 0), |(_, sum), (at, count)| (at, sum + count));
        let longest = (LOST_AFTER_FRAMES * self.frames.last().map_or(0.0, Frame::duration)).max(seconds);
        count > other_launches && since.first().is_some_and(|first| last.seconds_since(first.at) > longest)
    }

    fn counted_to(&self) -> Time {
        self.counted_to.max(self.frames.iter().rev().nth(self.uncounted).map_or(Time(0), |frame| frame.span.end))
    }

    fn fold(&mut self, count: usize) {
        let before = self.frames.len();
        self.folded.iter_mut().for_each(|folded| folded.extend(&self.window[..count]));
        for activity in self.window.drain(..count) {
            self.builder.add(activity, &mut self.operations, &mut self.frames);
        }
        self.uncounted += self.frames[before..].iter().filter(|frame| frame.span.end > self.counted_to).count();
        self.chooser.inferred_at_length = self.chooser.inferred_at_length.saturating_sub(count);
    }

    fn choose_boundary(&mut self) {
        self.window.sort_by_key(Activity::order);
        let given = self.chooser.given(&self.operations);
        let inferred =
            || self.builder.boundary().is_none().then(|| self.chooser.infer(&self.window, &self.operations))?;
        if let Some((boundary, source)) = given.or_else(inferred) {
            self.set_source(source);
            self.builder.set_boundary(boundary);
        }
    }

    /// Frames cut one way cannot be compared with frames cut another, so a new source starts afresh.
    fn set_source(&mut self, source: FrameSource) {
        if self.source.as_ref() == Some(&source) {
            return;
        }
        self.counted_to = self.counted_to();
        self.builder.drop_boundary();
        let resumed = self.earlier.take_if(|(earlier, ..)| *earlier == source).map(|(_, frames, pace)| (frames, pace));
        let both_inferred = source.is_inferred() && self.source.as_ref().is_some_and(FrameSource::is_inferred);
        let (frames, pace) = resumed.unwrap_or_default();
        let (frames, pace) =
            (std::mem::replace(&mut self.frames, frames), std::mem::replace(&mut self.builder.pace, pace));
        let ended = self.source.replace(source).map(|source| (source, frames, pace));
        let longest =
            self.earlier.take().into_iter().chain(ended).max_by(|a, b| seconds(&a.1).total_cmp(&seconds(&b.1)));
        (self.earlier, self.uncounted) = (longest.filter(|_| both_inferred), 0);
    }
}

fn seconds(frames: &[Frame]) -> f64 {
    frames.iter().map(|frame| frame.span.seconds()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_whose_clock_is_behind_the_hosts_keeps_its_frames() {
        let mut framing = Framing::new(None);
        for mark in 0..100 {
            framing.note(Activity { at: Time(mark * 1_000_000), kind: ActivityKind::Mark });
            framing.note_aside(Activity { at: Time(1 << 40), kind: ActivityKind::RunQueue { seconds: 0.1 } });
            framing.keep_within(1);
        }
        framing.finish();
        assert_eq!(framing.frames.len(), 99);
    }

    #[test]
    fn a_window_gives_back_the_memory_that_it_has_no_room_for() {
        let mut framing = Framing::new(None);
        for mark in 0..20_000 {
            framing.note(Activity { at: Time(mark * 1_000_000), kind: ActivityKind::Mark });
            framing.keep_within(if mark < 10_000 { 10_000 } else { 100 });
        }
        assert!(framing.window.capacity() <= 101, "{}", framing.window.capacity());
        framing.finish();
        assert_eq!(framing.frames.len(), 19_999);
    }
}
