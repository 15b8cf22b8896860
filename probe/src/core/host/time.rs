//! Splits the program's time into waiting in a driver's calls and the rest, and its CPU time likewise.
//!
//! Every wait is measured on the wall clock. Reading the CPU clock is a system call, so only a budget
//! of waits are bracketed with it; the others are taken to use the CPU as those did.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::Record;

use super::outbox;
use super::panic::catch_panic;
use crate::os::clock::{self, MICROSECOND, MILLISECOND};
use crate::os::process::PerProcess;

/// In the long run there is one record in this time at most, apart from those that end a long wait.
const RECORD_PERIOD: u64 = MILLISECOND;
const RECORD_BURST: u64 = 64 * MILLISECOND;
const LONG_WAIT: u64 = 500 * MICROSECOND;
/// With many threads the CPU clock is slow to read; the period then grows to this many times one read.
const PERIOD_PER_READ: u64 = 500;
const MAX_RECORD_PERIOD: u64 = 4 * MILLISECOND;

/// The time during which at least one thread was waiting, in one word so that it needs no lock: the
/// number of waiters, above a total from which the start of an open wait has been taken away.
struct WaitClock(AtomicU64);

impl WaitClock {
    const TOTAL_BITS: u32 = 50;
    const TOTAL_MASK: u64 = (1 << Self::TOTAL_BITS) - 1;

    #[inline(always)]
    fn change(&self, change: impl Fn(u64, u64) -> (u64, u64)) {
        let _ = self.0.fetch_update(Relaxed, Relaxed, |state| {
            let (waiters, total) = change(state >> Self::TOTAL_BITS, state);
            Some(waiters << Self::TOTAL_BITS | total & Self::TOTAL_MASK)
        });
    }

    #[inline(always)]
    fn enter(&self, now: u64) {
        self.change(|waiters, total| (waiters + 1, if waiters == 0 { total.wrapping_sub(now) } else { total }));
    }

    #[inline(always)]
    fn leave(&self, now: u64) {
        self.change(|waiters, total| {
            (waiters.saturating_sub(1), if waiters == 1 { total.wrapping_add(now) } else { total })
        });
    }

    /// How far the total is past `earlier`. It wraps, and threads' clock readings can land out of order.
    fn since(&self, earlier: u64, now: u64) -> u64 {
        let state = self.0.load(Relaxed);
        let total = if state >> Self::TOTAL_BITS == 0 { state } else { state.wrapping_add(now) };
        Some(total.wrapping_sub(earlier) & Self::TOTAL_MASK).filter(|gain| *gain < Self::TOTAL_MASK / 2).unwrap_or(0)
    }
}

/// The clocks as they were last read, and what no record has told of yet.
#[derive(Default)]
struct HostTime {
    at: u64,
    total_waiting: u64,
    total_cpu: u64,
    waiting: u64,
    cpu: u64,
    /// Running means over the stretches that were all waiting.
    wait_wall: f64,
    wait_cpu: f64,
}

impl HostTime {
    fn advance(&mut self, now: u64, waited: u64, total_cpu: u64) {
        let (wall, cpu) = (now.saturating_sub(self.at), total_cpu.saturating_sub(self.total_cpu));
        let waited = waited.min(wall);
        if waited == wall {
            self.wait_wall += (wall as f64 - self.wait_wall) / 16.0;
            self.wait_cpu += (cpu as f64 - self.wait_cpu) / 16.0;
        } else {
            self.cpu += cpu.saturating_sub((waited as f64 * self.wait_cpu / self.wait_wall.max(1.0)) as u64);
        }
        (self.at, self.total_cpu) = (self.at.max(now), total_cpu);
        self.total_waiting += waited;
        self.waiting += waited;
    }

    fn read_clocks(&mut self, now: u64) {
        self.advance(now, WAITS.since(self.total_waiting, now), clock::process_cpu());
    }

    fn send(&mut self) {
        if outbox::send(Record::Host { at: self.at, waiting: self.waiting, cpu: self.cpu }) {
            (self.waiting, self.cpu) = (0, 0);
        }
    }
}

static WAITS: WaitClock = WaitClock(AtomicU64::new(0));
/// Set when the reporter starts. Nothing waits for it, and a forked child gets a new one.
static HOST_TIME: PerProcess<Mutex<HostTime>> = PerProcess::new();
/// The budget of records is used up until this time.
static SPENT_UNTIL: AtomicU64 = AtomicU64::new(0);

/// Skipped if another thread is at it, whose record will do as well.
fn with_host_time(work: impl FnOnce(&mut HostTime)) {
    catch_panic(|| HOST_TIME.get()?.try_lock().ok().map(|mut time| work(&mut time)));
}

/// Reads the clocks if the budget has room for a record.
#[inline(always)]
fn try_read_clocks(now: u64) -> bool {
    #[cold]
    fn read(now: u64) {
        with_host_time(|time| time.read_clocks(now));
        let period = ((clock::monotonic() - now) * PERIOD_PER_READ).clamp(RECORD_PERIOD, MAX_RECORD_PERIOD);
        let spent_until = SPENT_UNTIL.load(Relaxed).max(now.saturating_sub(RECORD_BURST)) + period;
        // A program that waits more often than it can be told of gets half as many records.
        SPENT_UNTIL.store(if spent_until > now { spent_until + period } else { spent_until }, Relaxed);
    }
    let affordable = now >= SPENT_UNTIL.load(Relaxed);
    if affordable {
        read(now);
    }
    affordable
}

pub struct Wait {
    since: u64,
    bracketed: bool,
}

#[inline(always)]
pub fn begin_wait() -> Wait {
    let since = clock::monotonic();
    WAITS.enter(since);
    Wait { since, bracketed: try_read_clocks(since) }
}

impl Wait {
    /// Returns the time.
    #[inline(always)]
    pub fn end(self) -> u64 {
        let now = clock::monotonic();
        WAITS.leave(now);
        if self.bracketed || now - self.since >= LONG_WAIT {
            send_record(now);
        }
        now
    }
}

#[cold]
fn send_record(now: u64) {
    with_host_time(|time| {
        time.read_clocks(now);
        time.send();
    });
}

pub fn mark_frame() {
    let at = clock::monotonic();
    if try_read_clocks(at) {
        with_host_time(HostTime::send);
    }
    outbox::send_or_count(Record::FrameMark { at });
}

/// Covers for a program that has made no blocking call for `quiet`, or is stuck in one.
pub fn send_if_quiet(now: u64, quiet: u64) {
    if now >= SPENT_UNTIL.load(Relaxed).saturating_add(quiet) || quiet == 0 {
        SPENT_UNTIL.fetch_max(now.saturating_sub(RECORD_BURST), Relaxed);
        send_record(now);
    }
}

pub fn start() {
    let at = clock::monotonic();
    let (total_waiting, total_cpu) = (WAITS.since(0, at), clock::process_cpu());
    HOST_TIME.set(Box::new(Mutex::new(HostTime { at, total_waiting, total_cpu, ..HostTime::default() })));
}

/// The parent's waiting threads are not in the child.
pub(super) fn forget() {
    WAITS.0.store(0, Relaxed);
    HOST_TIME.forget();
}

#[cfg(test)]
mod tests {
    use super::{AtomicU64, HostTime, WaitClock};

    #[test]
    fn overlapping_waits_count_once_also_when_the_clock_wraps() {
        for base in [1000, WaitClock::TOTAL_MASK - 15, 40 << WaitClock::TOTAL_BITS] {
            let waits = WaitClock(AtomicU64::new(0));
            waits.enter(base);
            waits.enter(base + 10);
            waits.leave(base + 20);
            assert_eq!(waits.since(0, base + 25), 25);
            waits.leave(base + 30);
            waits.enter(base + 100);
            waits.leave(base + 105);
            assert_eq!((waits.since(25, base + 500), waits.since(36, base + 500)), (10, 0));
        }
    }

    #[test]
    fn a_driver_that_spins_is_not_host_work() {
        let mut time = HostTime::default();
        time.advance(100, 0, 300);
        time.advance(200, 100, 400);
        assert_eq!((time.waiting, time.cpu), (100, 300));
        time.advance(1200, 800, 1400);
        assert_eq!((time.waiting, time.cpu), (900, 500));
    }
}
