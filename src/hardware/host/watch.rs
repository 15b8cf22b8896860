//! Lets a watchdog see which file a sampling thread is waiting for.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::files::Files;
use crate::units::Time;

thread_local! {
    static WATCH: RefCell<Option<Arc<Watch>>> = const { RefCell::new(None) };
    static ROUND: Cell<Round> = const { Cell::new(Round { now: Time(0), answered: 0, failed: 0 }) };
}

/// The sample that this thread is taking.
#[derive(Clone, Copy)]
pub struct Round {
    pub now: Time,
    pub answered: u32,
    pub failed: u32,
}

impl Round {
    pub fn begin(now: Time) {
        ROUND.set(Self { now, answered: 0, failed: 0 });
    }

    pub fn current() -> Self {
        ROUND.get()
    }

    pub(super) fn count(answered: bool) {
        let mut round = ROUND.get();
        let tally = if answered { &mut round.answered } else { &mut round.failed };
        *tally = tally.saturating_add(1);
        ROUND.set(round);
    }
}

#[derive(Default)]
pub struct Watch(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Elsewhere,
    Waiting {
        path: Arc<Path>,
        since: Time,
    },
    /// Another thread has taken over this one's work.
    Abandoned,
}

impl Watch {
    pub fn attach_to_this_thread(self: &Arc<Self>) {
        WATCH.set(Some(self.clone()));
    }

    pub fn waiting_since(&self) -> Option<Time> {
        match *self.0.lock() {
            State::Waiting { since, .. } => Some(since),
            _ => None,
        }
    }

    pub fn is_abandoned(&self) -> bool {
        matches!(*self.0.lock(), State::Abandoned)
    }

    /// Gives the thread up and quarantines its file, if it is still in the wait that began at `began`.
    pub fn abandon(&self, began: Time, files: &Files) -> Option<Arc<Path>> {
        let mut state = self.0.lock();
        let State::Waiting { path, since } = &*state else { return None };
        let path = (*since == began).then(|| path.clone())?;
        files.slow.note_blocked(&path);
        *state = State::Abandoned;
        Some(path)
    }

    /// False if this thread was abandoned, and must touch nothing more.
    pub(super) fn enter(path: &Arc<Path>, since: Time) -> bool {
        Self::change_to(State::Waiting { path: path.clone(), since })
    }

    /// False if this thread was abandoned while it waited.
    pub(super) fn leave() -> bool {
        Self::change_to(State::Elsewhere)
    }

    fn change_to(next: State) -> bool {
        WATCH.with_borrow(|watch| {
            let Some(watch) = watch else { return true };
            let mut state = watch.0.lock();
            let in_service = !matches!(*state, State::Abandoned);
            if in_service {
                *state = next;
            }
            in_service
        })
    }
}
