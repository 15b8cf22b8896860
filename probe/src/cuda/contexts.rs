//! The contexts in which commands are timed. The probe's events belong to one, and die with it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::device_clock::DeviceClock;
use super::driver::{self, Handle, Ordinal, Status, ask};
use super::{capture, cupti, devices, handles};
use crate::core::lock::Lock;
use crate::core::panic::catch_panic;
use crate::core::pending;
use crate::os::clock::{self, SECOND};

const SPARE_EVENTS: usize = 512;

pub struct Context {
    pub handle: Handle,
    pub device: Ordinal,
    pub times: Lock<Times>,
    spare_events: Lock<Vec<Handle>>,
    forks: u64,
    /// Calls that may destroy it, and threads that are reading its events.
    closers: AtomicU32,
    readers: AtomicU32,
    is_gone: AtomicBool,
}

#[derive(Default)]
pub struct Times {
    /// An event that has fired, and its time on the device's clock. Only the reader who has taken it out may use it.
    pub anchor: Option<(Handle, u64)>,
    pub clock: DeviceClock,
}

/// The contexts that a call may destroy.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    One(Handle),
    OnDevice(Ordinal),
    All,
}

impl Scope {
    fn covers(self, context: &Context) -> bool {
        [Self::One(context.handle), Self::OnDevice(context.device), Self::All].contains(&self)
    }
}

struct Contexts {
    all: Vec<Arc<Context>>,
    /// One for each such call that is under way.
    closing: Vec<Scope>,
}

static CONTEXTS: Lock<Contexts> = Lock::new(Contexts { all: Vec::new(), closing: Vec::new() });

/// `None` while a call may be destroying it: the handle could be a new context's already.
pub unsafe fn find_or_add(handle: Handle) -> Option<Arc<Context>> {
    let find = |all: &mut Vec<Arc<Context>>| {
        all.retain(|context| !context.is_gone());
        all.iter().find(|context| context.handle == handle).cloned()
    };
    let found = CONTEXTS.with(|contexts| find(&mut contexts.all)).or_else(|| {
        let (closers, readers, is_gone) = Default::default();
        let (times, spare_events, forks) = (Lock::new(Times::default()), Lock::new(Vec::new()), handles::forks());
        // SAFETY: the context is the program's.
        let device = unsafe { devices::ordinal(handle) }?;
        let new = Arc::new(Context { handle, device, times, spare_events, forks, closers, readers, is_gone });
        CONTEXTS.with(|Contexts { all, closing }| {
            find(all).or_else(|| {
                closing.iter().all(|scope| !scope.covers(&new)).then(|| all.push(new.clone()))?;
                Some(new)
            })
        })
    });
    found.filter(|context| context.is_open())
}

impl Context {
    /// In this order, since a call marks it as gone before it stops closing it.
    fn is_open(&self) -> bool {
        self.closers.load(SeqCst) == 0 && !self.is_gone()
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone.load(SeqCst) || self.forks != handles::forks()
    }

    /// Any thread may collect any context's events. `None` if this one is gone, or may be going.
    pub fn read<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        self.readers.fetch_add(1, SeqCst);
        let result = self.is_open().then(|| catch_panic(|| driver::relaxed(work))).flatten();
        self.readers.fetch_sub(1, SeqCst);
        result
    }

    /// Only within a command that the program gives to this context.
    pub unsafe fn take_event(&self) -> Option<Handle> {
        // SAFETY: the program's command keeps the context alive.
        let create = || unsafe { driver::within(self.handle, || ask(|event| driver::create_event(event, 0))) };
        self.spare_events.with(Vec::pop).or_else(create)
    }

    /// The event is this context's, and the caller's to give.
    pub unsafe fn give_back(&self, event: Handle) {
        let is_kept = self.spare_events.with(|spare| (spare.len() < SPARE_EVENTS).then(|| spare.push(event)).is_some());
        if !is_kept {
            // SAFETY: the context is alive, and so is the event.
            self.read(|| unsafe { driver::destroy_event(event) });
        }
    }
}

/// Makes a `call` that may destroy the contexts in `scope`, and forgets them if it `did`.
pub fn close(scope: Scope, call: impl FnOnce() -> Status, did: impl FnOnce(Status) -> bool) -> Status {
    let closing = catch_panic(|| {
        pending::collect_now();
        cupti::flush();
        let mut closing = CONTEXTS.with(|contexts| {
            contexts.closing.push(scope);
            contexts.all.clone()
        });
        closing.retain(|context| scope.covers(context) && !context.is_gone());
        // A reader never waits for the device. The limit is for one that a signal handler has interrupted.
        let deadline = clock::monotonic() + SECOND;
        for context in &closing {
            context.closers.fetch_add(1, SeqCst);
            while context.readers.load(SeqCst) != 0 && clock::monotonic() < deadline {
                std::thread::yield_now();
            }
        }
        closing
    });
    let status = call();
    catch_panic(|| {
        let are_gone = did(status);
        if are_gone {
            handles::forget_keys();
        }
        for context in closing.iter().flatten() {
            if are_gone {
                context.is_gone.store(true, SeqCst);
                capture::forget(context.handle);
            }
            context.closers.fetch_sub(1, SeqCst);
        }
        CONTEXTS.with(|Contexts { closing, .. }| {
            closing.iter().position(|each| *each == scope).map(|index| closing.swap_remove(index))
        });
    });
    status
}
