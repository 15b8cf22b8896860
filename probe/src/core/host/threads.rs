//! The threads that launch kernels or wait for them, each with its own waits and CPU time.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};

use super::wait_clock::WaitClock;
use crate::os::clock;

/// Past this many at once, threads share the last place.
const PLACES: usize = 16;
const NO_THREAD: usize = 0;
/// A thread's clock is negative.
const VACANT: i32 = 0;
/// The weight of a new stretch in the running means of waits.
const SMOOTHING: f64 = 1.0 / 16.0;

struct Place {
    cpu_clock: AtomicI32,
    submits: AtomicBool,
    waits: WaitClock,
}

static THREADS: [Place; PLACES] =
    [const { Place { cpu_clock: AtomicI32::new(VACANT), submits: AtomicBool::new(false), waits: WaitClock::new() } };
        PLACES];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static SUBMITTER: AtomicUsize = AtomicUsize::new(NO_THREAD);
static LAUNCHED_AT: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static OWN: Cell<usize> = const { Cell::new(NO_THREAD) };
}

/// By a number that no other has had, and that gives its place.
#[derive(Clone, Copy)]
pub struct Thread(usize);

impl Thread {
    #[inline(always)]
    pub fn current() -> Self {
        Self(Some(OWN.get()).filter(|&own| own != NO_THREAD).unwrap_or_else(Self::add))
    }

    #[cold]
    fn add() -> usize {
        let (count, own) = (COUNT.fetch_add(1, Relaxed) + 1, clock::of_this_thread());
        let take = |place: &Place, holder| place.cpu_clock.compare_exchange(holder, own, Relaxed, Relaxed).is_ok();
        let of_one_that_ended = |place: &Place| {
            let holder = place.cpu_clock.load(Relaxed);
            clock::thread_cpu(holder).is_none() && take(place, holder)
        };
        let vacant = THREADS.iter().position(|place| take(place, VACANT));
        let index = vacant.or_else(|| THREADS.iter().position(of_one_that_ended)).unwrap_or(PLACES - 1);
        THREADS[index].cpu_clock.store(own, Relaxed);
        THREADS[index].submits.store(false, Relaxed);
        OWN.set(count * PLACES + index);
        OWN.get()
    }

    #[inline(always)]
    fn place(self) -> &'static Place {
        &THREADS[self.0 % PLACES]
    }

    #[inline(always)]
    pub fn waits(self) -> &'static WaitClock {
        &self.place().waits
    }

    /// Whether it launched the latest kernel, or none has been launched.
    #[inline(always)]
    pub fn holds_up_frames(self) -> bool {
        [self.0, NO_THREAD].contains(&SUBMITTER.load(Relaxed))
    }

    /// False if it was the submitter already.
    #[inline(always)]
    pub fn become_submitter(self) -> bool {
        let is_new = SUBMITTER.load(Relaxed) != self.0;
        if is_new {
            SUBMITTER.store(self.0, Relaxed);
            self.place().submits.store(true, Relaxed);
        }
        is_new
    }
}

pub fn are_several() -> bool {
    COUNT.load(Relaxed) > 1
}

pub fn note_launch(at: u64) {
    LAUNCHED_AT.store(at, Relaxed);
}

pub fn latest_launch() -> u64 {
    LAUNCHED_AT.load(Relaxed)
}

/// Whether the calling thread has ever been the submitter.
pub fn has_launched() -> bool {
    OWN.get() != NO_THREAD && Thread(OWN.get()).place().submits.load(Relaxed)
}

pub fn is_the_submitter() -> bool {
    OWN.get() != NO_THREAD && OWN.get() == SUBMITTER.load(Relaxed)
}

/// The parent's other threads are not in the child, and its one thread has a new clock.
pub fn forget() {
    OWN.set(NO_THREAD);
    COUNT.store(0, Relaxed);
    SUBMITTER.store(NO_THREAD, Relaxed);
    for place in &THREADS {
        place.cpu_clock.store(VACANT, Relaxed);
        place.waits.leave(clock::monotonic());
    }
}

/// The threads' clocks as they were last read.
#[derive(Default)]
pub struct Readings {
    at: u64,
    threads: [Reading; PLACES],
    /// Running means over the stretches that a thread spent all in a wait: a driver may spin there, or sleep.
    wait_wall: f64,
    wait_cpu: f64,
}

#[derive(Clone, Copy, Default)]
struct Reading {
    cpu_clock: i32,
    cpu: u64,
    waiting: u64,
}

#[derive(Default)]
pub struct CpuUsed {
    pub in_waits: u64,
    /// Outside their waits.
    pub by_submitters: u64,
}

impl Readings {
    pub fn advance(&mut self, now: u64) -> CpuUsed {
        let (wall, mut used) = (now.saturating_sub(self.at), CpuUsed::default());
        self.at = self.at.max(now);
        for (place, last) in THREADS.iter().zip(&mut self.threads) {
            let (cpu_clock, waited) = (place.cpu_clock.load(Relaxed), place.waits.since(last.waiting, now));
            let Some(cpu) = (cpu_clock != VACANT).then(|| clock::thread_cpu(cpu_clock)).flatten() else {
                let _ = place.cpu_clock.compare_exchange(cpu_clock, VACANT, Relaxed, Relaxed);
                last.waiting += waited;
                continue;
            };
            let new = Reading { cpu_clock, cpu, waiting: last.waiting + waited };
            // A new thread may have run before its first call.
            let cpu = if last.cpu_clock == cpu_clock { cpu.saturating_sub(last.cpu) } else { cpu.min(wall) };
            if waited >= wall && last.cpu_clock == cpu_clock {
                self.wait_wall += (wall as f64 - self.wait_wall) * SMOOTHING;
                self.wait_cpu += (cpu as f64 - self.wait_cpu) * SMOOTHING;
            }
            *last = new;
            let spun =
                if waited >= wall { cpu } else { (waited as f64 * self.wait_cpu / self.wait_wall.max(1.0)) as u64 };
            used.in_waits += spun.min(cpu);
            used.by_submitters += if place.submits.load(Relaxed) { cpu.saturating_sub(spun) } else { 0 };
        }
        used
    }
}
