//! One way from the program to a driver. A call may pass the probe several times (preloaded, as the
//! drop-in, as a layer), and a process may hold several loaders, each with a table of its own.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use super::functions::{SLOTS, STANDARD_SLOTS, Slot, Table};

pub const MAX_ROUTES: usize = 12;

static ROUTES: [Route; MAX_ROUTES] = [const { Route::unused() }; MAX_ROUTES];
static TAKEN: AtomicUsize = AtomicUsize::new(0);

pub struct Route {
    /// From 1, and 0 until `next` is filled in. A variant has the number of the route that it came from.
    family: AtomicU8,
    next: [AtomicUsize; SLOTS],
}

impl Route {
    const fn unused() -> Self {
        Self { family: AtomicU8::new(0), next: [const { AtomicUsize::new(0) }; SLOTS] }
    }

    /// `None` when every route is taken.
    pub fn open(next: &Table) -> Option<&'static Self> {
        let is_same = |route: &&Self| {
            let mut standard = route.next.iter().zip(next).take(STANDARD_SLOTS);
            route.family.load(Acquire) != 0 && standard.all(|(slot, function)| slot.load(Relaxed) == *function)
        };
        ROUTES.iter().find(is_same).or_else(|| Self::take(next, None))
    }

    fn take(next: &Table, family: Option<u8>) -> Option<&'static Self> {
        let index = TAKEN.fetch_add(1, Relaxed);
        let route = ROUTES.get(index)?;
        route.next.iter().zip(next).for_each(|(slot, function)| slot.store(*function, Relaxed));
        route.family.store(family.unwrap_or(index as u8 + 1), Release);
        Some(route)
    }

    /// A route like this one whose `slot` leads to `function`: each platform has extension functions of its own.
    pub fn variant(&self, slot: Slot, function: usize) -> Option<&'static Self> {
        let family = self.family.load(Relaxed);
        let claim = |route: &&Self| match route.next[slot as usize].compare_exchange(0, function, Relaxed, Relaxed) {
            Ok(_) => true,
            Err(held) => held == function,
        };
        ROUTES.iter().filter(|route| route.family.load(Acquire) == family).find(claim).or_else(|| {
            let mut next = self.next.each_ref().map(|function| function.load(Relaxed));
            next[slot as usize] = function;
            Self::take(&next, Some(family))
        })
    }

    #[inline(always)]
    pub fn at(index: usize) -> &'static Self {
        &ROUTES[index]
    }

    pub fn index(&self) -> usize {
        ROUTES.iter().take_while(|route| !std::ptr::eq(*route, self)).count()
    }

    #[inline(always)]
    pub fn next(&self, slot: Slot) -> usize {
        self.next[slot as usize].load(Relaxed)
    }

    /// Takes charge of a call, unless it is one that an outer route is already handling.
    ///
    /// A call that comes by the *same* route while another is under way is new: drivers run the
    /// program's callbacks on the calling thread.
    #[inline(always)]
    pub fn enter(&'static self) -> Option<Call> {
        let (family, outer) = (self.family.load(Relaxed), CURRENT.get());
        (outer.family == 0 || outer.family == family).then(|| {
            CURRENT.set(Current { family, command: 0 });
            Call { route: self, outer }
        })
    }

    /// For the probe's own calls, which inner routes must pass on untouched.
    pub fn own_call(&'static self) -> Call {
        Call { route: self, outer: CURRENT.replace(Current { family: self.family.load(Relaxed), command: 0 }) }
    }
}

#[derive(Clone, Copy)]
struct Current {
    family: u8,
    command: u64,
}

thread_local! {
    // With no destructor, it is still there for calls from the program's own destructors.
    static CURRENT: Cell<Current> = const { Cell::new(Current { family: 0, command: 0 }) };
}

/// A call that is under way on this thread. The probe's own questions to the driver go through one.
pub struct Call {
    pub route: &'static Route,
    outer: Current,
}

impl Call {
    /// False if the command is already being enqueued further out: a directly linked runtime may
    /// build one enqueue function on another, and reach that through the preloaded symbol.
    #[inline(always)]
    pub fn claim(&self, command: u64) -> bool {
        CURRENT.set(Current { family: self.route.family.load(Relaxed), command });
        self.outer.command != command
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        CURRENT.set(self.outer);
    }
}
