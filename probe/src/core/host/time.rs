//! Splits the program's time into waiting in a driver's calls and the rest, and its CPU time likewise.
//!
//! Every wait is measured on the wall clock. Reading the CPU clock is a system call, so only a budget
//! of waits are bracketed with it; the others are taken to use the CPU as those did.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Message, Record};

use super::{spin, submitter};
use crate::core::panic::catch_panic;
use crate::core::{devices, outbox};
use crate::os::clock::{self, MILLISECOND};
use crate::os::process::PerProcess;

/// In the long run there is one record in this time at most, apart from those that end a long wait.
const RECORD_PERIOD: u64 = MILLISECOND;
const RECORD_BURST: u64 = 64 * MILLISECOND;
/// With many threads the CPU clock is slow to read; the period then grows to this many times one read.
const PERIOD_PER_READ: u64 = 500;
const MAX_RECORD_PERIOD: u64 = 4 * MILLISECOND;
/// A program that has made no wait for this long has records made at its launches, this far apart.
const WAITLESS_AFTER: u64 = 100 * MILLISECOND;
const LAUNCH_RECORD_PERIOD: u64 = 2 * MILLISECOND;
/// Another thread's spin is known once its wait ends, by when the CPU time may have been reported. Later CPU time
/// makes up for this much of it.
const MOST_SPIN_OWED: u64 = 100 * MILLISECOND;

/// The time spent waiting, in one word so that it needs no lock: whether a wait is open, above a total from which the
/// start of that wait has been taken away.
pub struct WaitClock(AtomicU64);

impl WaitClock {
    const OPEN: u64 = 1 << 63;
    const TOTAL: u64 = Self::OPEN - 1;

    #[inline(always)]
    pub fn enter(&self, now: u64) {
        let open = |state: u64| (state < Self::OPEN).then_some(state.wrapping_sub(now) | Self::OPEN);
        let _ = self.0.fetch_update(Relaxed, Relaxed, open);
    }

    #[inline(always)]
    pub fn leave(&self, now: u64) {
        let close = |state: u64| (state >= Self::OPEN).then_some(state.wrapping_add(now) & Self::TOTAL);
        let _ = self.0.fetch_update(Relaxed, Relaxed, close);
    }

    /// How far the total is past `earlier`. Threads' clock readings can land out of order.
    fn since(&self, earlier: u64, now: u64) -> u64 {
        let state = self.0.load(Relaxed);
        let total = if state < Self::OPEN { state } else { state.wrapping_add(now) };
        Some(total.wrapping_sub(earlier) & Self::TOTAL).filter(|gain| *gain < Self::TOTAL / 2).unwrap_or(0)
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
    spin_owed: u64,
    submitters: [(i32, u64); submitter::REMEMBERED],
    /// `None` unless a device is the CPU.
    submitter_cpu: Option<u64>,
}

impl HostTime {
    fn advance(&mut self, now: u64, waited: u64, total_cpu: u64) {
        let (wall, cpu) = (now.saturating_sub(self.at), total_cpu.saturating_sub(self.total_cpu));
        let (waited, spun) = (waited.min(wall), self.spin_owed.min(cpu));
        let cpu = cpu - spun;
        self.spin_owed = (self.spin_owed - spun).min(MOST_SPIN_OWED);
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
        let spun = spin::take();
        self.spin_owed += spun;
        if devices::any_is_the_cpu() {
            *self.submitter_cpu.get_or_insert(0) += submitter::cpu_since(&mut self.submitters).saturating_sub(spun);
        }
        self.advance(now, WAITS.since(self.total_waiting, now), clock::process_cpu());
    }

    fn send(&mut self) {
        self.submitter_cpu.take_if(|&mut cpu| outbox::send(Message::SubmitterCpu { cpu }));
        if outbox::send(Record::Host { at: self.at, waiting: self.waiting, cpu: self.cpu }) {
            (self.waiting, self.cpu) = (0, 0);
        }
    }
}

pub static WAITS: WaitClock = WaitClock(AtomicU64::new(0));
/// Set when the reporter starts. Nothing waits for it, and a forked child gets a new one.
static HOST_TIME: PerProcess<Mutex<HostTime>> = PerProcess::new();
/// The budget of records is used up until this time.
static SPENT_UNTIL: AtomicU64 = AtomicU64::new(0);
static LAUNCHES_RECORD_FROM: AtomicU64 = AtomicU64::new(0);

/// Skipped if another thread is at it, whose record will do as well.
fn with_host_time(work: impl FnOnce(&mut HostTime)) {
    catch_panic(|| HOST_TIME.get()?.try_lock().ok().map(|mut time| work(&mut time)));
}

/// Reads the clocks if the budget has room for a record.
#[inline(always)]
pub fn try_read_clocks(now: u64) -> bool {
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

fn send_record(now: u64) {
    with_host_time(|time| {
        time.read_clocks(now);
        time.send();
    });
}

#[cold]
pub fn send_after_wait(now: u64) {
    LAUNCHES_RECORD_FROM.store(now + WAITLESS_AFTER, Relaxed);
    send_record(now);
}

pub fn try_send(now: u64) {
    if try_read_clocks(now) {
        with_host_time(HostTime::send);
    }
}

/// A program that waits by callback or by polling would else have the CPU time of many frames told at once.
pub fn send_unless_it_waits(now: u64) {
    if now >= LAUNCHES_RECORD_FROM.load(Relaxed) {
        LAUNCHES_RECORD_FROM.store(now + LAUNCH_RECORD_PERIOD, Relaxed);
        try_send(now);
    }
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

pub fn forget() {
    WAITS.0.store(0, Relaxed);
    HOST_TIME.forget();
}

#[cfg(test)]
mod tests {
    use super::{AtomicU64, HostTime, WaitClock};

    #[test]
    fn a_wait_counts_once_however_often_it_is_entered_or_left() {
        let waits = WaitClock(AtomicU64::new(0));
        waits.enter(1000);
        waits.enter(1010);
        assert_eq!(waits.since(0, 1025), 25);
        waits.leave(1030);
        waits.leave(1050);
        waits.enter(1100);
        waits.leave(1105);
        assert_eq!((waits.since(25, 1500), waits.since(36, 1500)), (10, 0));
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
