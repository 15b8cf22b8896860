//! The bounded queue in which the program's threads leave records for the reporter.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::Thread;
use std::time::{Duration, Instant};

use accel_protocol::{LossReason, Message};

use crate::os::process::PerProcess;

pub const QUEUE_RECORDS: usize = 5120;
/// The reporter is woken early each time that this many records have been queued.
const WAKE_RECORDS: u32 = 1024;
/// The longest that the reporter may hold up the program's exit, should it get no CPU.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Outbox {
    records: SyncSender<Message>,
    queued: AtomicU32,
    pub losses: [AtomicU64; LossReason::ALL.len()],
    pub reporter: OnceLock<Thread>,
    pub pid: u32,
    pub flushes_asked: AtomicU32,
    pub flushes_done: AtomicU32,
}

static OUTBOX: PerProcess<Outbox> = PerProcess::new();
static EXITING: AtomicBool = AtomicBool::new(false);

/// The outbox and its far end, for the first caller in each process only.
pub fn open() -> Option<(&'static Outbox, Receiver<Message>)> {
    if OUTBOX.get().is_some() {
        return None;
    }
    let (records, queue) = sync_channel(QUEUE_RECORDS);
    let [queued, flushes_asked, flushes_done] = Default::default();
    let (losses, reporter, pid) = (Default::default(), OnceLock::new(), std::process::id());
    let outbox = Box::new(Outbox { records, queued, losses, reporter, pid, flushes_asked, flushes_done });
    Some((OUTBOX.set(outbox)?, queue))
}

/// False if the queue is full.
pub fn send(record: impl Into<Message>) -> bool {
    let Some(outbox) = OUTBOX.get() else { return false };
    if outbox.queued.fetch_add(1, Relaxed) % WAKE_RECORDS == WAKE_RECORDS - 1
        && let Some(reporter) = outbox.reporter.get()
    {
        reporter.unpark();
    }
    outbox.records.try_send(record.into()).is_ok()
}

pub fn send_or_count(record: impl Into<Message>) {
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
    flush();
}

#[cold]
pub fn flush() {
    let Some(outbox) = OUTBOX.get().filter(|outbox| outbox.pid == std::process::id()) else { return };
    let Some(reporter) = outbox.reporter.get() else { return };
    let (before, deadline) = (outbox.flushes_asked.fetch_add(1, Release), Instant::now() + FLUSH_TIMEOUT);
    reporter.unpark();
    while outbox.flushes_done.load(Acquire) <= before {
        if Instant::now() >= deadline {
            // Later calls do not wait for a reporter that is stuck.
            return outbox.flushes_done.store(u32::MAX, Relaxed);
        }
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// The parent's reporter is not in the child.
pub fn forget() {
    OUTBOX.forget();
}
