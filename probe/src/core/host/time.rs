//! Splits the program's time into waiting in a driver's calls and the rest, and its CPU time likewise.
//!
//! Every wait is measured on the wall clock. Reading the CPU clock is a system call, so only a budget
//! of waits are bracketed with it; the others are taken to use the CPU as those did.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Message, Record};

use super::wait_clock::WaitClock;
use super::{polls, threads};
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
    threads: threads::Readings,
    /// `None` unless a device is the CPU.
    submitter_cpu: Option<u64>,
}

impl HostTime {
    fn advance(&mut self, now: u64, waited: u64, total_cpu: u64, spun: u64) {
        let (wall, cpu) = (now.saturating_sub(self.at), total_cpu.saturating_sub(self.total_cpu));
        let (waited, cpu) = (waited.min(wall), cpu.saturating_sub(spun));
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
        let (polled, on_the_cpu) = (polls::take(), devices::any_is_the_cpu());
        // A lone thread's spin is learnt from the process's clock, which spares a system call.
        let used = if on_the_cpu || threads::are_several() { self.threads.advance(now) } else { Default::default() };
        if on_the_cpu {
            *self.submitter_cpu.get_or_insert(0) += used.by_submitters.saturating_sub(polled);
        }
        self.advance(now, WAITS.since(self.total_waiting, now), clock::process_cpu(), polled + used.in_waits);
    }

    fn send(&mut self) {
        self.submitter_cpu.take_if(|&mut cpu| outbox::send(Message::SubmitterCpu { cpu }));
        if outbox::send(Record::Host { at: self.at, waiting: self.waiting, cpu: self.cpu }) {
            (self.waiting, self.cpu) = (0, 0);
        }
    }
}

pub static WAITS: WaitClock = WaitClock::new();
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
pub fn send_after_wait(now: u64, is_the_submitters: bool) {
    if is_the_submitters {
        LAUNCHES_RECORD_FROM.store(now + WAITLESS_AFTER, Relaxed);
    }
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
    WAITS.leave(clock::monotonic());
    HOST_TIME.forget();
}

#[cfg(test)]
mod tests {
    use super::HostTime;

    #[test]
    fn a_driver_that_spins_is_not_host_work() {
        let mut time = HostTime::default();
        time.advance(100, 0, 300, 0);
        time.advance(200, 100, 400, 0);
        assert_eq!((time.waiting, time.cpu), (100, 300));
        time.advance(1200, 800, 1400, 0);
        assert_eq!((time.waiting, time.cpu), (900, 500));
    }
}
