//! The threads that launch kernels, each known by its CPU clock.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};

use crate::os::clock;

/// A larger pool of workers has its latest ones remembered.
pub const REMEMBERED: usize = 16;
/// A thread's clock is negative.
const NONE: i32 = 0;
const UNKNOWN: i32 = 1;

static LATEST: AtomicI32 = AtomicI32::new(NONE);
static ALL: [AtomicI32; REMEMBERED] = [const { AtomicI32::new(NONE) }; REMEMBERED];
static ADDED: AtomicUsize = AtomicUsize::new(0);
static LAUNCHED_AT: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static OWN: Cell<i32> = const { Cell::new(UNKNOWN) };
}

#[inline(always)]
pub fn is_this_thread() -> bool {
    LATEST.load(Relaxed) == OWN.get()
}

#[inline(always)]
pub fn is_this_thread_or_none() -> bool {
    [NONE, OWN.get()].contains(&LATEST.load(Relaxed))
}

#[inline(always)]
pub fn has_changed() -> bool {
    ADDED.load(Relaxed) > 1
}

#[cold]
pub fn take_over() {
    if OWN.get() == UNKNOWN {
        OWN.set(clock::of_this_thread());
        ALL[ADDED.fetch_add(1, Relaxed) % REMEMBERED].store(OWN.get(), Relaxed);
    }
    LATEST.store(OWN.get(), Relaxed);
}

pub fn note_launch(at: u64) {
    LAUNCHED_AT.store(at, Relaxed);
}

/// Whether this thread launches kernels, and no other has done so in its place.
pub fn held_up_launches(since: u64) -> bool {
    OWN.get() != UNKNOWN && LAUNCHED_AT.load(Relaxed) <= since
}

/// The CPU time that they have used since `last`, which holds their clocks and the readings of those.
pub fn cpu_since(last: &mut [(i32, u64); REMEMBERED]) -> u64 {
    let clocks = ALL.iter().map(|clock| clock.load(Relaxed)).take_while(|&clock| clock != NONE);
    let gain = |(clock, last): (i32, &mut (i32, u64))| {
        let now = clock::read(clock);
        let (earlier_clock, earlier) = std::mem::replace(last, (clock, now));
        if earlier_clock == clock { now.saturating_sub(earlier) } else { 0 }
    };
    clocks.zip(last).map(gain).sum()
}

pub fn forget() {
    OWN.set(UNKNOWN);
    ALL.iter().chain([&LATEST]).for_each(|clock| clock.store(NONE, Relaxed));
    ADDED.store(0, Relaxed);
}
