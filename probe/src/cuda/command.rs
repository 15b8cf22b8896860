//! What every launch, copy and fill has in common.
//!
//! Between two launches an interpreter runs enough code to empty the nearest caches. So what a launch costs is the
//! number of cache lines that it touches, and all but counting is kept out of line.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::Direction;

use super::conditions::Condition::{Capturing, LaunchesBlock, SeveralGpus};
use super::driver::{Handle, SUCCESS, Status};
use super::handles::{self, Stream};
use super::timer::Timer;
use super::{backlog, capture, cupti, devices, graphs, kernels};
use crate::core::host;
use crate::core::key_cache::KeyCache;
use crate::core::launch::Launch;
use crate::core::operations::{self, Operation, Subject};
use crate::core::panic::catch_panic;
use crate::core::pending::{self, Awaited};
use crate::os::clock::{self, MICROSECOND, MILLISECOND};

/// A copy between host and device that takes longer has waited for its stream. This many more are taken to wait too.
const SLOW_COPY: u64 = 50 * MICROSECOND;
const COPIES_WATCHED: u32 = 64;
/// A step may have more quick ones between its waits. Each wait this long that is missed doubles the number.
const LONG_COPY: u64 = MILLISECOND;
const MOST_COPIES_WATCHED: u32 = 1 << 14;

/// By action and device.
static OPERATION_IDS: KeyCache<512> = KeyCache::new();
static WATCHED_COPIES: AtomicU32 = AtomicU32::new(COPIES_WATCHED);
static WATCHED_AFTER_A_WAIT: AtomicU32 = AtomicU32::new(COPIES_WATCHED);

#[derive(Clone, Copy)]
pub enum Action {
    Kernel(Handle),
    Graph(Handle),
    Transfer(Direction),
    PeerCopy,
}

impl Action {
    /// Even a copy that is called asynchronous waits for its stream, unless the host's memory is pinned.
    #[inline(always)]
    fn may_block(self) -> bool {
        matches!(self, Self::Transfer(Direction::Read | Direction::Write))
    }
}

/// `work` is asked only after success, when the program's arguments are known to be valid.
#[inline(always)]
pub unsafe fn submit(stream: Stream, action: Action, work: impl Fn() -> u64, call: impl Fn() -> Status) -> Status {
    /// It takes the closures by value, so that they are put together only on this path.
    #[inline(never)]
    #[cold]
    unsafe fn aside(stream: Stream, action: Action, work: impl Fn() -> u64, call: impl Fn() -> Status) -> Status {
        // SAFETY: the handles are the program's.
        unsafe { submit_in_full(stream, action, &work, &call) }
    }
    // SAFETY: the handles are the program's.
    let Some(Some(launch)) = catch_panic(move || unsafe { routine(stream, action) }) else {
        // SAFETY: as above.
        return unsafe { aside(stream, action, work, call) };
    };
    let status = call();
    if status == SUCCESS {
        catch_panic(move || launch.count(work()));
    }
    status
}

/// `None` unless there is nothing to do but count it.
#[inline(always)]
unsafe fn routine(stream: Stream, action: Action) -> Option<Launch> {
    (!SeveralGpus.any_other_holds() && !action.may_block()).then_some(())?;
    // SAFETY: the stream is the program's.
    Launch::routine(operations::get(OPERATION_IDS.get(unsafe { key(stream, action) }?)?.into())?)
}

#[inline(always)]
unsafe fn key(stream: Stream, action: Action) -> Option<u64> {
    let handle = match action {
        Action::Kernel(handle) | Action::Graph(handle) => handle,
        Action::Transfer(direction) => direction as Handle + 1,
        Action::PeerCopy => Direction::ALL.len() + 1,
    };
    // SAFETY: the stream is the program's.
    Some(handles::key_on(if SeveralGpus.holds() { unsafe { devices::of(stream) }? } else { 0 }, handle))
}

#[inline(never)]
unsafe fn submit_in_full(stream: Stream, action: Action, work: &dyn Fn() -> u64, call: &dyn Fn() -> Status) -> Status {
    // SAFETY: the handles are the program's.
    let Some(Some((launch, is_new))) = catch_panic(|| unsafe { plan(stream, action) }) else { return call() };
    let since = if action.may_block() { clock::monotonic() } else { launch.at };
    let is_watched = || WATCHED_COPIES.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
    let wait = ((action.may_block() && is_watched()) || LaunchesBlock.holds()).then(host::begin_wait);
    // The driver loads a kernel at its first launch.
    let load = (is_new && wait.is_none()).then(host::begin_compile);
    // SAFETY: the stream is the program's.
    let timer = (launch.weight != 0).then(|| catch_panic(|| unsafe { Timer::start(stream, launch.weight) })?).flatten();
    let status = call();
    catch_panic(|| {
        let work = (status == SUCCESS).then(work);
        if let Some(timer) = timer {
            // SAFETY: the program's call has not returned.
            unsafe { timer.stop(&launch, matches!(action, Action::Kernel(_)), work) };
        }
        work.inspect(|work| launch.count(*work));
    });
    let ended_at = wait.map(host::Wait::end);
    if let Some(load) = load {
        load.end();
    } else if !action.may_block() {
        (since != 0).then(|| backlog::note_call(since, launch.weight != 0));
    } else if let now = ended_at.unwrap_or_else(clock::monotonic)
        && (now > since + SLOW_COPY || ended_at.is_some())
    {
        if now > since + SLOW_COPY {
            watch_copies(ended_at.is_none() && now > since + LONG_COPY);
        }
        collect_after(Awaited::Everything, now);
    }
    status
}

fn watch_copies(missed_a_wait: bool) {
    let count = (WATCHED_AFTER_A_WAIT.load(Relaxed) << u8::from(missed_a_wait)).min(MOST_COPIES_WATCHED);
    WATCHED_AFTER_A_WAIT.store(count, Relaxed);
    WATCHED_COPIES.store(count, Relaxed);
}

/// Also says whether it is a kernel's first launch. `None` for a command that runs nothing.
unsafe fn plan(stream: Stream, action: Action) -> Option<(Launch, bool)> {
    // SAFETY: the handles are the program's.
    let (operation, is_new) = unsafe {
        (!capture::holds(stream)).then_some(())?;
        let key = key(stream, action)?;
        match OPERATION_IDS.get(key) {
            Some(id) => (operations::get(id.into())?, false),
            None => look_up(stream, action, key)?,
        }
    };
    let needs_events = matches!(action, Action::Transfer(_) | Action::PeerCopy) || !cupti::takes_launch();
    Some((Launch::plan(operation, needs_events && !Capturing.holds()), is_new))
}

#[inline(never)]
#[cold]
unsafe fn look_up(stream: Stream, action: Action, key: u64) -> Option<(&'static Operation, bool)> {
    // SAFETY: the handles are the program's.
    let (device, (subject, is_new)) = unsafe {
        let device = devices::of(stream)?;
        match action {
            Action::Kernel(function) => (device, kernels::subject(function)?),
            Action::Graph(graph) => (device, (graphs::subject(graph)?, false)),
            Action::Transfer(direction) => (device, (Subject::Transfer(direction), false)),
            Action::PeerCopy => (device, (Subject::CopyBetweenDevices, false)),
        }
    };
    let operation = operations::find_or_add(subject, device)?;
    OPERATION_IDS.insert(key, operation.id);
    Some((operation, is_new))
}

#[inline(always)]
pub fn collect_after(awaited: Awaited, now: u64) {
    pending::collect_after(awaited, now);
    cupti::collect(now);
}
