//! Decides where a program's frames come from, and when its records are ready to be folded into them.

use std::sync::Arc;
use std::time::Duration;

use super::activity::{Activity, ActivityKind};
use super::builder::{Boundary, FrameBuilder};
use super::inference;
use crate::model::{FrameLog, Span, Time};
use crate::timeline::{Frame, FrameSource, OVERFLOW, Operation, OperationTotals};

/// A frame's timings and the hardware samples that cover it have arrived by then.
const SETTLING: Duration = Duration::from_millis(700);
/// Less than this may be all set-up.
const ENOUGH_TO_INFER: Duration = Duration::from_secs(2);
/// The longest wait for a seldom kernel to show that it marks the frames.
const ENOUGH_FOR_SLOW_FRAMES: Duration = Duration::from_secs(20);
/// Long enough for six frames of 20 s.
const LONGEST_WAIT_FOR_A_PATTERN: Duration = Duration::from_secs(120);
/// A pattern is lost when its kernel has been missing for both: longer than any hitch.
const LOST_AFTER_FRAMES: f64 = 10.0;
const LOST_AFTER_SECONDS: f64 = 5.0;
/// A failed inference is tried again when the records have grown by this, which keeps its total cost linear.
const RETRY_GROWTH: f64 = 1.25;

#[derive(Clone, Debug, Default)]
pub struct Framing {
    pub operations: Vec<Operation>,
    pub frames: Vec<Frame>,
    pub source: Option<FrameSource>,
    /// How many of the latest frames have not been added to the app's totals.
    pub uncounted: usize,
    wanted_kernel: Option<String>,
    window: Vec<Activity>,
    builder: FrameBuilder,
    has_marks: bool,
    /// Whether a record came since the last call of `advance`.
    active: bool,
    /// How many records the window held when a pattern was last looked for in vain.
    inferred_at_length: usize,
}

impl Framing {
    pub fn new(frame_kernel: Option<&str>) -> Self {
        Self { wanted_kernel: frame_kernel.map(String::from), ..Self::default() }
    }

    /// The index of the operation that counts into `series`.
    pub fn operation(&mut self, series: Arc<OperationTotals>, on_cpu: bool) -> u32 {
        let known = self.operations.iter().position(|operation| Arc::ptr_eq(&operation.totals, &series));
        known.unwrap_or_else(|| {
            self.operations.push(Operation::new(series, on_cpu));
            self.operations.len() - 1
        }) as u32
    }

    pub fn note(&mut self, activity: Activity) {
        self.has_marks |= matches!(activity.kind, ActivityKind::Mark);
        self.active = true;
        self.window.push(activity);
    }

    pub fn add_logged(&mut self, log: FrameLog, end: Time, duration: Duration) {
        self.set_source(FrameSource::Log(log));
        let (number, earliest) =
            self.frames.last().map_or((0, Time(0)), |last| (last.number + u64::from(last.count), last.span.end));
        // Logged frames may overlap, but are kept in order.
        let span = Span::new((end - duration).max(earliest), end.max(earliest));
        self.frames.push(Frame { number, count: 1, span, duration: duration.as_secs_f32(), spent: None });
        self.uncounted += 1;
    }

    /// If more than `room` records wait, folds the older half, ready or not.
    pub fn keep_within(&mut self, room: usize) {
        if self.window.len() > room {
            self.inferred_at_length = 0;
            self.choose_boundary();
            self.fold(self.window.len() / 2);
            // Its room was larger while there were fewer programs.
            self.window.shrink_to(room + 1);
        }
    }

    /// Folds the records that have settled; for a program that is watched as it runs.
    pub fn advance(&mut self) {
        let idle = !std::mem::take(&mut self.active);
        let usual_frame = self.frames.last().map_or(0.0, Frame::duration);
        let inferred = matches!(self.source, Some(FrameSource::Kernel { inferred: true, .. }));
        if inferred && self.builder.has_lost_its_pattern((LOST_AFTER_FRAMES * usual_frame).max(LOST_AFTER_SECONDS)) {
            self.builder.drop_boundary();
        }
        self.window.sort_by_key(Activity::order);
        let (Some(&first), Some(&last)) = (self.window.first(), self.window.last()) else { return };
        let seen = last.at.since(first.at);
        let seen_enough = || seen >= ENOUGH_FOR_SLOW_FRAMES || !inference::may_have_longer_frames(&self.window);
        if self.builder.boundary().is_some() || (seen >= ENOUGH_TO_INFER && seen_enough()) {
            self.choose_boundary();
        }
        let keep = match self.builder.boundary() {
            Some(_) if idle => return self.fold(self.window.len()),
            Some(_) => SETTLING,
            None => LONGEST_WAIT_FOR_A_PATTERN,
        };
        self.fold(self.window.partition_point(|activity| activity.at < last.at - keep));
    }

    pub fn finish(&mut self) {
        self.inferred_at_length = 0;
        self.choose_boundary();
        self.fold(self.window.len());
        self.window = Vec::new();
        let before = self.frames.len();
        self.builder.finish(&mut self.operations, &mut self.frames);
        self.uncounted += self.frames.len() - before;
    }

    fn fold(&mut self, count: usize) {
        let before = self.frames.len();
        for activity in self.window.drain(..count) {
            self.builder.add(activity, &mut self.operations, &mut self.frames);
        }
        self.uncounted += self.frames.len() - before;
        self.inferred_at_length = self.inferred_at_length.saturating_sub(count);
    }

    /// The kernel that the user named, else the program's own marks, else the pattern of its launches.
    fn choose_boundary(&mut self) {
        self.window.sort_by_key(Activity::order);
        let named = |name: &str| -> Vec<u32> {
            let names = (0..).zip(self.operations.iter().map(|operation| operation.name()));
            names.filter(|(_, own)| own.is_kernel() && own.label() == name).map(|(index, _)| index).collect()
        };
        let (boundary, source) = if let Some(name) = self.wanted_kernel.clone().filter(|name| !named(name).is_empty()) {
            (Boundary::Launches(named(&name), 1), FrameSource::Kernel { name, launches: 1, inferred: false })
        } else if self.has_marks {
            (Boundary::Mark, FrameSource::Marks)
        } else if self.builder.boundary().is_none()
            && self.window.len() as f64 > self.inferred_at_length as f64 * RETRY_GROWTH
        {
            self.inferred_at_length = self.window.len();
            let name_of = |index: u32| self.operations[index as usize].name();
            let is_kernel = |index| name_of(index).is_kernel() && name_of(index).label() != OVERFLOW;
            let Some(inference::Pattern { operation, launches }) = inference::infer(&self.window, is_kernel) else {
                return;
            };
            let name = name_of(operation).label().to_owned();
            (Boundary::Launches(vec![operation], launches), FrameSource::Kernel { name, launches, inferred: true })
        } else {
            return;
        };
        let changed = self.set_source(source);
        self.builder.set_boundary(boundary, changed);
    }

    /// Whether it changed. Frames cut one way cannot be compared with frames cut another.
    fn set_source(&mut self, source: FrameSource) -> bool {
        let changed = self.source.as_ref() != Some(&source);
        if changed {
            (self.source, self.frames, self.uncounted) = (Some(source), Vec::new(), 0);
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
