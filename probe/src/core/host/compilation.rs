//! Builds that hold up launches. One on a thread that launches nothing does not, and is not reported.

use std::cell::Cell;

use accel_protocol::Message;

use super::threads;
use crate::core::outbox;
use crate::core::panic::catch_panic;
use crate::os::clock::{self, MICROSECOND};

/// A look-up in a cache of programs takes less, and may come with every launch.
const SHORTEST: u64 = 200 * MICROSECOND;

thread_local! {
    /// The start and the end of a build on a thread that may turn out to launch the next kernel.
    static HELD: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
}

pub struct Compilation {
    since: u64,
}

/// Makes a `call` that builds a program, a module or a pipeline.
pub fn compile<T>(call: impl FnOnce() -> T) -> T {
    let (compilation, outcome) = (begin_compile(), call());
    catch_panic(|| compilation.end());
    outcome
}

pub fn begin_compile() -> Compilation {
    Compilation { since: clock::monotonic() }
}

impl Compilation {
    pub fn end(self) {
        let at = clock::monotonic();
        // In a pool of workers, others launch meanwhile. The build held launches up from the last of theirs on.
        let since = if threads::has_launched() { self.since.max(threads::latest_launch()) } else { self.since };
        if at.saturating_sub(since) < SHORTEST {
            return;
        }
        let earlier = HELD.get().filter(|&(since, _)| threads::latest_launch() <= since);
        HELD.set(Some((since - earlier.map_or(0, |(since, at)| at - since), at)));
        if threads::is_the_submitter() {
            send_held();
        }
    }
}

#[cold]
pub(super) fn send_held() {
    if let Some((since, at)) = HELD.take().filter(|&(since, _)| threads::latest_launch() <= since) {
        outbox::send_or_count(Message::Compilation { at, duration: at - since });
    }
}
