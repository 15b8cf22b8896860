//! Timed commands whose events have not been read yet.
//!
//! They are read on the program's threads, mostly just after it has waited for them itself. Any
//! driver call may run the program's callbacks, so an entry is taken out before its event is touched.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use accel_protocol::{LossReason, Message, Record};

use super::interval::{Intervals, Timestamps};
use super::lock::Lock;
use super::operations::Operation;
use super::outbox;
use super::panic::catch_panic;
use crate::os::clock::{self, MICROSECOND, MILLISECOND};

/// Unreleased events cost the driver memory and time.
const MAX_HELD: usize = 4096;
/// For programs that never wait: how often, and how much, a timed launch collects.
const SWEEP_PERIOD: u64 = 2 * MILLISECOND;
const SWEEP_LIMIT: usize = 512;
/// A stuck command on an out-of-order queue must not hide later ones, nor make each look a long one.
const OUT_OF_ORDER_MISSES: usize = 16;
/// A queue that was found busy this many times in a row is looked at less often, unless it is awaited.
const BUSY_LOOKS: u32 = 8;
const BUSY_PAUSE: u64 = 250 * MICROSECOND;
const IDLE_QUEUES_KEPT: usize = 16;
const IDLE_QUEUE_CAPACITY: usize = 128;

/// What an API keeps of a timed command. Dropping it must not call the driver: that happens at exit and after a fork.
pub trait Event: Send {
    /// How [`Awaited::Events`] and [`holds`] name it.
    fn key(&self) -> u64;
    /// Never waits. `is_past` says that the program has waited for it; `elapsed` is the time since its enqueue.
    fn progress(&self, is_past: bool, elapsed: u64) -> Progress;
    fn release(self: Box<Self>);
}

pub enum Progress {
    UnderWay,
    Failed,
    /// It has ended, and its time turned out not to be its own.
    Discarded,
    Done(Timestamps),
}

pub struct Timed {
    pub event: Box<dyn Event>,
    pub operation: &'static Operation,
    pub enqueued_at: u64,
    pub weight: u32,
    pub work: u64,
}

#[derive(Default)]
struct InFlight {
    /// One queue's commands, oldest first, each with its sequence number.
    entries: VecDeque<(u64, Timed)>,
    in_order: bool,
    busy_looks: u32,
    looked_at: u64,
}

static BY_QUEUE: Lock<BTreeMap<u64, InFlight>> = Lock::new(BTreeMap::new());
static HELD: AtomicUsize = AtomicUsize::new(0);
/// The next to take the lock empties the table.
static FORGOTTEN: AtomicBool = AtomicBool::new(false);
static SEQUENCE: AtomicU64 = AtomicU64::new(0);
static COLLECTED_AT: AtomicU64 = AtomicU64::new(0);

/// What the program has just waited for.
#[derive(Clone, Copy)]
pub enum Awaited<'a> {
    /// All of a queue's commands before a [`next_sequence`] that was read as the wait began.
    Drained(u64, u64),
    /// Some command on the queue.
    Queue(u64),
    /// The events whose keys pass this test.
    Events(&'a dyn Fn(u64) -> bool),
    Everything,
}

#[inline(always)]
pub fn next_sequence() -> u64 {
    SEQUENCE.load(Acquire)
}

impl InFlight {
    fn is_worth_a_look(&self, queue: u64, awaited: Awaited, now: u64) -> bool {
        let Some(((_, first), (_, last))) = self.entries.front().zip(self.entries.back()) else { return false };
        self.busy_looks < BUSY_LOOKS
            || now >= self.looked_at + BUSY_PAUSE
            || match awaited {
                Awaited::Drained(awaited, _) | Awaited::Queue(awaited) => awaited == queue,
                Awaited::Events(includes) => includes(first.event.key()) || includes(last.event.key()),
                Awaited::Everything => true,
            }
    }
}

/// Whether another command can be timed.
pub fn make_room(now: u64) -> bool {
    let held = HELD.load(Relaxed);
    if held == 0 {
        COLLECTED_AT.store(now, Relaxed);
    } else if held >= MAX_HELD / 2 || now >= COLLECTED_AT.load(Relaxed) + SWEEP_PERIOD {
        collect(Awaited::Events(&|_| false), now, SWEEP_LIMIT);
    }
    let has_room = HELD.load(Relaxed) < MAX_HELD;
    outbox::lose(LossReason::TooManyPending, u64::from(!has_room));
    has_room
}

pub fn hold(queue: u64, in_order: bool, timed: Timed) {
    with_queues(|queues| {
        if queues.len() > IDLE_QUEUES_KEPT && !queues.contains_key(&queue) {
            queues.retain(|_, in_flight| !in_flight.entries.is_empty());
        }
        let in_flight = queues.entry(queue).or_default();
        in_flight.in_order = in_order;
        in_flight.entries.push_back((SEQUENCE.fetch_add(1, Release), timed));
        HELD.fetch_add(1, Relaxed);
    });
}

pub fn holds(event: u64) -> bool {
    let has = |in_flight: &InFlight| in_flight.entries.iter().any(|(_, timed)| timed.event.key() == event);
    HELD.load(Relaxed) != 0 && with_queues(|queues| queues.values().any(has))
}

#[inline(always)]
pub fn collect_after(awaited: Awaited, now: u64) {
    if HELD.load(Relaxed) != 0 {
        collect(awaited, now, MAX_HELD);
    }
}

pub fn collect_after_poll(event: u64) {
    if HELD.load(Relaxed) != 0 {
        collect(Awaited::Events(&|key| key == event), clock::monotonic(), SWEEP_LIMIT);
    }
}

pub fn collect_now() {
    collect_after(Awaited::Everything, clock::monotonic());
}

#[cold]
fn collect(awaited: Awaited, now: u64, mut limit: usize) {
    COLLECTED_AT.store(now, Relaxed);
    let mut after = Unbounded;
    catch_panic(|| {
        while limit > 0 && HELD.load(Relaxed) != 0 {
            let next = with_queues(|queues| {
                let mut later = queues.range((after, Unbounded));
                let (queue, in_flight) = later.find(|(queue, held)| held.is_worth_a_look(**queue, awaited, now))?;
                Some((*queue, in_flight.entries.len()))
            });
            let Some((queue, length)) = next else { return };
            limit -= collect_queue(queue, awaited, length.min(limit), now);
            after = Excluded(queue);
        }
    });
}

/// Looks at no more than `most` entries, and returns how many were finished.
fn collect_queue(queue: u64, awaited: Awaited, most: usize, now: u64) -> usize {
    let (mut finished, mut missed) = (0, 0);
    while finished + missed < most && missed < OUT_OF_ORDER_MISSES {
        let Some(((sequence, timed), in_order, busy_looks)) = take_oldest(queue) else { break };
        let is_past = matches!(awaited, Awaited::Drained(on, before) if on == queue && sequence < before);
        if timed.try_report(queue, is_past, now) {
            timed.event.release();
            finished += 1;
            continue;
        }
        missed += 1;
        with_queues(|queues| {
            let held = queues.entry(queue).or_default();
            (held.in_order, held.busy_looks, held.looked_at) = (in_order, busy_looks.saturating_add(1), now);
            HELD.fetch_add(1, Relaxed);
            held.entries.insert(if in_order { 0 } else { held.entries.len() }, (sequence, timed));
        });
        if in_order {
            break;
        }
    }
    finished
}

fn take_oldest(queue: u64) -> Option<((u64, Timed), bool, u32)> {
    with_queues(|queues| {
        let in_flight = queues.get_mut(&queue)?;
        let entry = in_flight.entries.pop_front()?;
        if in_flight.entries.is_empty() {
            in_flight.entries.shrink_to(IDLE_QUEUE_CAPACITY);
        }
        HELD.fetch_sub(1, Relaxed);
        Some((entry, in_flight.in_order, std::mem::take(&mut in_flight.busy_looks)))
    })
}

/// Lets go of a queue's events, finished or not.
pub fn abandon(queue: u64) {
    while let Some(((_, timed), ..)) = take_oldest(queue) {
        if !timed.try_report(queue, false, clock::monotonic()) {
            outbox::lose(LossReason::Unfinished, 1);
        }
        timed.event.release();
    }
}

/// Forgets every event with no driver call and no lock, and returns how many there were.
pub fn forget_all() -> usize {
    let held = HELD.load(Relaxed);
    if FORGOTTEN.swap(true, Relaxed) { 0 } else { held }
}

fn with_queues<R: Default>(work: impl FnOnce(&mut BTreeMap<u64, InFlight>) -> R) -> R {
    BY_QUEUE.with(|queues| {
        if FORGOTTEN.load(Relaxed) {
            queues.clear();
            HELD.store(0, Relaxed);
            FORGOTTEN.store(false, Relaxed);
        }
        work(queues)
    })
}

/// Three bytes to send, in place of an address in the program. Two queues that share one only share a trace's track.
fn short_number(queue: u64) -> u32 {
    (queue.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 43) as u32
}

impl Timed {
    /// False if the command is still under way.
    fn try_report(&self, queue: u64, is_past: bool, now: u64) -> bool {
        let elapsed = now.saturating_sub(self.enqueued_at);
        match self.event.progress(is_past, elapsed) {
            Progress::UnderWay => return false,
            Progress::Failed => outbox::lose(LossReason::Unfinished, 1),
            Progress::Discarded => {}
            Progress::Done(times) => self.report(queue, times, elapsed),
        }
        true
    }

    fn report(&self, queue: u64, times: Timestamps, elapsed: u64) {
        let Self { operation, enqueued_at, weight, work, .. } = *self;
        let Intervals { wait, duration } = Intervals::validate(times, elapsed, operation.direction.is_some());
        outbox::lose(LossReason::BadTimestamp, u64::from(wait.is_none()) + u64::from(duration.is_none()));
        if let Some(duration) = duration {
            operation.note_duration(duration);
        }
        if wait.is_some() || duration.is_some() {
            let (operation, device_start) = (operation.id.into(), duration.map(|_| times.start));
            let timing = Record::Timing { operation, enqueued_at, wait, duration, device_start, weight, work };
            outbox::send_or_count(Message::OnQueue { timing, queue: short_number(queue) });
        }
    }
}
