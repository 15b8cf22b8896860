//! Lets a watchdog see which file a sampling thread is waiting for.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use procfs::process::Process;
use rustix::thread::{Pid, gettid};

use super::slow::SlowFiles;
use crate::model::Time;

thread_local! {
    static WATCH: RefCell<Option<Arc<ThreadWatch>>> = const { RefCell::new(None) };
    static ROUND: Cell<SampleRound> = const { Cell::new(SampleRound { now: Time(0), answered: 0, failed: 0 }) };
}

/// The sample that this thread is taking.
#[derive(Clone, Copy)]
pub struct SampleRound {
    pub now: Time,
    pub answered: u32,
    pub failed: u32,
}

impl SampleRound {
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
pub struct ThreadWatch {
    state: Mutex<ThreadState>,
    thread: OnceLock<Pid>,
}

#[derive(Default)]
enum ThreadState {
    #[default]
    Elsewhere,
    Waiting {
        path: Arc<Path>,
        since: Time,
    },
    /// Another thread has taken over this one's work.
    Abandoned,
}

impl ThreadWatch {
    pub fn attach_to_this_thread(self: &Arc<Self>) {
        self.thread.get_or_init(gettid);
        WATCH.set(Some(self.clone()));
    }

    /// Whether the thread is on a CPU or queued for one, as opposed to asleep in a file.
    pub fn is_runnable(&self) -> bool {
        let stat = |thread: &Pid| Process::myself().ok()?.task_from_tid(thread.as_raw_pid()).ok()?.stat().ok();
        self.thread.get().and_then(stat).is_some_and(|stat| stat.state == 'R')
    }

    pub fn waiting_since(&self) -> Option<Time> {
        match *self.state.lock() {
            ThreadState::Waiting { since, .. } => Some(since),
            _ => None,
        }
    }

    pub fn is_abandoned(&self) -> bool {
        matches!(*self.state.lock(), ThreadState::Abandoned)
    }

    /// Gives the thread up and quarantines its file, if it is still in the wait that began at `began`.
    pub fn abandon(&self, began: Time, slow: &SlowFiles) -> Option<Arc<Path>> {
        let mut state = self.state.lock();
        let ThreadState::Waiting { path, since } = &*state else { return None };
        let path = (*since == began).then(|| path.clone())?;
        slow.note_blocked(&path);
        *state = ThreadState::Abandoned;
        Some(path)
    }

    /// False if this thread was abandoned, and must touch nothing more.
    pub(super) fn enter(path: &Arc<Path>, since: Time) -> bool {
        Self::change_to(ThreadState::Waiting { path: path.clone(), since })
    }

    /// False if this thread was abandoned while it waited.
    pub(super) fn leave() -> bool {
        Self::change_to(ThreadState::Elsewhere)
    }

    fn change_to(next: ThreadState) -> bool {
        WATCH.with_borrow(|watch| {
            let Some(watch) = watch else { return true };
            let mut state = watch.state.lock();
            let in_service = !matches!(*state, ThreadState::Abandoned);
            if in_service {
                *state = next;
            }
            in_service
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use super::ThreadWatch;

    #[test]
    fn a_thread_is_runnable_until_it_sleeps() {
        let (watch, (wake, woken)) = (Arc::<ThreadWatch>::default(), mpsc::channel::<()>());
        let (own, (tell, told)) = (watch.clone(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            own.attach_to_this_thread();
            tell.send(own.is_runnable()).unwrap();
            woken.recv().unwrap_err();
        });
        assert!(told.recv().unwrap());
        let pauses = std::iter::repeat_with(|| std::thread::sleep(std::time::Duration::from_millis(10)));
        assert!(pauses.take(3000).any(|()| !watch.is_runnable()));
        drop(wake);
        thread.join().unwrap();
    }
}
