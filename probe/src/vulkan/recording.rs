//! What a command buffer holds, so that each submission of it can be counted.

use super::labels::Label;
use super::timing::Timer;
use crate::core::operations::Operation;
use crate::core::pending::Event;

/// A program may label every draw.
const MOST_LABELS: usize = 256;

#[derive(Clone, Copy)]
pub struct Dispatches {
    pub operation: &'static Operation,
    pub count: u64,
    pub workgroups: u64,
}

pub struct TimedDispatch {
    pub timer: Box<Timer>,
    pub operation: &'static Operation,
    pub weight: u32,
    pub workgroups: u64,
}

/// Since the program's last barrier.
#[derive(Clone, Copy, Default, PartialEq)]
enum Stretch {
    #[default]
    Empty,
    OneTimed,
    Untimed,
}

#[derive(Default)]
pub struct Recording {
    pub bound: Option<&'static Operation>,
    pub dispatches: Vec<Dispatches>,
    /// By an operation's id: where it is in `dispatches`, if it is there.
    places: Vec<u16>,
    pub timed: Vec<TimedDispatch>,
    pub labels: Vec<Label>,
    /// How many labels are open that there was no room for.
    labels_left_out: u32,
    /// A buffer that is replayed would pay for its timestamps each time, and overwrite them.
    runs_once: bool,
    stretch: Stretch,
}

impl Recording {
    pub fn begin(&mut self, runs_once: bool) {
        self.timed.drain(..).for_each(|timed| timed.timer.release());
        self.dispatches.clear();
        self.labels.clear();
        (self.bound, self.labels_left_out, self.runs_once, self.stretch) = (None, 0, runs_once, Stretch::Empty);
    }

    #[inline(always)]
    pub fn barrier(&mut self) {
        self.stretch = Stretch::Empty;
    }

    /// Dispatches with no barrier between them may overlap, and then none has a time of its own.
    #[inline(always)]
    pub fn can_time_the_next(&self) -> bool {
        self.runs_once && self.stretch == Stretch::Empty
    }

    #[inline(always)]
    pub fn add(&mut self, more: Dispatches) {
        if let (Stretch::OneTimed, Some(last)) = (self.stretch, self.timed.last_mut()) {
            last.timer.is_shared = true;
        }
        self.stretch = Stretch::Untimed;
        let place = self.places.get(usize::from(more.operation.id));
        match place.and_then(|place| self.dispatches.get_mut(usize::from(*place))) {
            Some(own) if own.operation.id == more.operation.id => {
                (own.count, own.workgroups) = (own.count + more.count, own.workgroups.saturating_add(more.workgroups));
            }
            _ => self.add_first(more),
        }
    }

    fn add_first(&mut self, first: Dispatches) {
        let id = usize::from(first.operation.id);
        self.places.resize(self.places.len().max(id + 1), 0);
        self.places[id] = self.dispatches.len() as u16;
        self.dispatches.push(first);
    }

    /// For the dispatch that was added last.
    pub fn add_timed(&mut self, timed: TimedDispatch) {
        self.timed.push(timed);
        self.stretch = Stretch::OneTimed;
    }

    pub fn add_label(&mut self, label: Label) {
        match label {
            Label::Begin(_) if self.labels.len() >= MOST_LABELS => self.labels_left_out += 1,
            Label::End if self.labels_left_out > 0 => self.labels_left_out -= 1,
            Label::End if self.labels.len() >= 2 * MOST_LABELS => {}
            label => self.labels.push(label),
        }
    }

    pub fn execute(&mut self, secondary: &Self) {
        secondary.dispatches.iter().for_each(|dispatches| self.add(*dispatches));
        secondary.labels.iter().for_each(|label| self.add_label(label.clone()));
    }
}
