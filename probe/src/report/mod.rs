//! Gets records out of the program. Its threads only put them in a bounded queue; a thread of the
//! probe's own encodes and sends them, and never calls the driver.

mod connection;
mod rates;
mod reporter;
mod sink;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::Thread;
use std::time::{Duration, Instant};

use accel_protocol::{LossReason, Record};

use crate::os::process::{PerProcess, spawn_deaf};
use crate::track::{self, launch};

const QUEUE_RECORDS: usize = 8192;
/// The reporter is woken early each time that this many records have been queued.
const WAKE_RECORDS: u32 = 2048;
/// The longest that the reporter may hold up the program's exit, should it get no CPU.
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

struct Outbox {
    records: SyncSender<Record>,
    queued: AtomicU32,
    losses: [AtomicU64; LossReason::ALL.len()],
    reporter: OnceLock<Thread>,
    pid: u32,
    flushes_asked: AtomicU32,
    flushes_done: AtomicU32,
}

static OUTBOX: PerProcess<Outbox> = PerProcess::new();
static EXITING: AtomicBool = AtomicBool::new(false);

/// Starts the reporter, unless it runs already.
#[inline(always)]
pub fn start() {
    if OUTBOX.get().is_none() {
        start_reporter();
    }
}

#[cold]
fn start_reporter() {
    let (records, queue) = sync_channel(QUEUE_RECORDS);
    let [queued, flushes_asked, flushes_done] = Default::default();
    let (losses, reporter, pid) = (Default::default(), OnceLock::new(), std::process::id());
    let outbox = Box::new(Outbox { records, queued, losses, reporter, pid, flushes_asked, flushes_done });
    let Some(outbox) = OUTBOX.set(outbox) else { return };
    track::fork::prepare();
    track::host::start();
    launch::STAMPING.open(launch::STAMPING_LIMITS);
    if let Some(limits) = launch::timing_limits() {
        launch::TIMING.open(limits);
    }
    if let Some(thread) = spawn_deaf("accel-probe", move || reporter::run(outbox, &queue)) {
        outbox.reporter.get_or_init(|| thread);
    }
}

/// False if the queue is full.
pub fn send(record: Record) -> bool {
    start();
    let Some(outbox) = OUTBOX.get() else { return false };
    if outbox.queued.fetch_add(1, Relaxed) % WAKE_RECORDS == WAKE_RECORDS - 1
        && let Some(reporter) = outbox.reporter.get()
    {
        reporter.unpark();
    }
    outbox.records.try_send(record).is_ok()
}

pub fn send_or_count(record: Record) {
    if !send(record) {
        lose(LossReason::BufferFull, 1);
    }
}

pub fn lose(reason: LossReason, count: u64) {
    if count != 0
        && let Some(outbox) = OUTBOX.get()
    {
        outbox.losses[reason as usize].fetch_add(count, Relaxed);
    }
}

/// Whether the last flush is past, so that a command from a late destructor needs one of its own.
#[inline(always)]
pub fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}

/// Called at exit, perhaps from a signal handler, so it takes no lock and leaves the work to the reporter.
pub fn finish() {
    EXITING.store(true, Relaxed);
    track::devices::stop_thermometers();
    flush();
}

#[cold]
pub fn flush() {
    let Some(outbox) = OUTBOX.get().filter(|outbox| outbox.pid == std::process::id()) else { return };
    let Some(reporter) = outbox.reporter.get() else { return };
    let (before, deadline) = (outbox.flushes_asked.fetch_add(1, Release), Instant::now() + FLUSH_PATIENCE);
    reporter.unpark();
    while outbox.flushes_done.load(Acquire) <= before {
        if Instant::now() >= deadline {
            // Later calls do not wait for a reporter that is stuck.
            return outbox.flushes_done.store(u32::MAX, Relaxed);
        }
        std::thread::sleep(Duration::from_micros(100));
    }
}

pub fn forget_parent() {
    OUTBOX.forget();
    connection::close_inherited();
}
