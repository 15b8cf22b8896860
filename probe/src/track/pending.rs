//! Timed commands whose events have not been read yet.
//!
//! They are read on the program's threads, mostly just after it has waited for them itself. Any
//! driver call may run the program's callbacks, so an entry is taken out before its event is touched.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use accel_protocol::{LossReason, Record};

use super::devices::{self, Device};
use super::interval::Intervals;
use super::registry::Operation;
use crate::opencl::{Completion, Handle, Route, Stamps, Visit};
use crate::os::clock::{self, MICROSECOND, MILLISECOND, SECOND};
use crate::{lock, report, shielded};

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
const IDLE_LANES_KEPT: usize = 16;
const IDLE_LANE_CAPACITY: usize = 128;

pub struct Timed {
    pub event: Handle,
    pub route: &'static Route,
    pub operation: &'static Operation,
    pub enqueued_at: u64,
    pub weight: u32,
    pub work: u64,
    pub ticket: Ticket,
}

/// Orders enqueues and waits: a command whose ticket is less than a wait's was in its queue before that began.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Ticket(u64);

static TICKETS: AtomicU64 = AtomicU64::new(0);

impl Ticket {
    /// For a command that has been enqueued.
    pub fn take() -> Self {
        Self(TICKETS.fetch_add(1, Release))
    }

    /// For a wait that is about to begin.
    #[inline(always)]
    pub fn next() -> Self {
        Self(TICKETS.load(Acquire))
    }
}

/// One queue's entries, oldest first.
#[derive(Default)]
pub(super) struct Lane {
    entries: VecDeque<Timed>,
    in_order: bool,
    busy_looks: u32,
    looked_at: u64,
}

pub(super) type Lanes = BTreeMap<Handle, Lane>;

pub(super) static LANES: Mutex<Lanes> = Mutex::new(BTreeMap::new());
static HELD: AtomicUsize = AtomicUsize::new(0);
static COLLECTED_AT: AtomicU64 = AtomicU64::new(0);

/// What the program has just waited for.
#[derive(Clone, Copy)]
pub enum Awaited<'a> {
    /// All that the queue held before this ticket.
    Finish(Handle, Ticket),
    /// Some command on the queue.
    Queue(Handle),
    Events(&'a [Handle]),
    Everything,
}

impl Lane {
    fn is_worth_a_look(&self, queue: Handle, awaited: Awaited, now: u64) -> bool {
        let Some((first, last)) = self.entries.front().zip(self.entries.back()) else { return false };
        self.busy_looks < BUSY_LOOKS
            || now >= self.looked_at + BUSY_PAUSE
            || match awaited {
                Awaited::Finish(awaited, _) | Awaited::Queue(awaited) => awaited == queue,
                Awaited::Events(events) => events.contains(&first.event) || events.contains(&last.event),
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
        collect(Awaited::Events(&[]), now, SWEEP_LIMIT);
        devices::read_thermometers(now);
    }
    let has_room = HELD.load(Relaxed) < MAX_HELD;
    if !has_room {
        report::lose(LossReason::TooManyPending, 1);
    }
    has_room
}

#[inline(never)]
pub fn hold(queue: Handle, in_order: bool, timed: Timed) {
    let mut lanes = lock(&LANES);
    if lanes.len() > IDLE_LANES_KEPT && !lanes.contains_key(&queue) {
        lanes.retain(|_, lane| !lane.entries.is_empty());
    }
    let lane = lanes.entry(queue).or_default();
    lane.in_order = in_order;
    lane.entries.push_back(timed);
    HELD.fetch_add(1, Relaxed);
}

pub fn holds(event: Handle) -> bool {
    HELD.load(Relaxed) != 0 && lock(&LANES).values().flat_map(|lane| &lane.entries).any(|timed| timed.event == event)
}

#[inline(always)]
pub fn collect_after(awaited: Awaited, now: u64) {
    #[cold]
    #[inline(never)]
    fn work(awaited: Awaited, now: u64) {
        shielded(|| {
            collect(awaited, now, MAX_HELD);
            devices::read_thermometers(now);
        });
    }
    if HELD.load(Relaxed) != 0 || devices::are_thermometers_due(now) {
        work(awaited, now);
    }
}

pub fn collect_after_poll(event: Handle) {
    if HELD.load(Relaxed) != 0 {
        collect(Awaited::Events(&[event]), clock::monotonic(), SWEEP_LIMIT);
    }
}

pub fn collect_now() {
    if HELD.load(Relaxed) != 0 {
        collect(Awaited::Everything, clock::monotonic(), MAX_HELD);
    }
}

#[inline(never)]
fn collect(awaited: Awaited, now: u64, mut limit: usize) {
    COLLECTED_AT.store(now, Relaxed);
    let mut after = Unbounded;
    while limit > 0 && HELD.load(Relaxed) != 0 {
        let lanes = lock(&LANES);
        let mut wanted =
            lanes.range((after, Unbounded)).filter(|(queue, lane)| lane.is_worth_a_look(**queue, awaited, now));
        let Some((queue, length)) = wanted.next().map(|(queue, lane)| (*queue, lane.entries.len())) else { return };
        drop(lanes);
        limit -= collect_lane(queue, awaited, length.min(limit), now);
        after = Excluded(queue);
    }
}

/// Looks at no more than `most` entries, and returns how many were finished.
fn collect_lane(queue: Handle, awaited: Awaited, most: usize, now: u64) -> usize {
    let (mut finished, mut missed) = (0, 0);
    while finished + missed < most && missed < OUT_OF_ORDER_MISSES {
        let Some((timed, in_order, busy_looks)) = take_oldest(queue) else { break };
        let is_past = matches!(awaited, Awaited::Finish(on, ticket) if on == queue && timed.ticket < ticket);
        if timed.try_finish(is_past, now) {
            finished += 1;
            continue;
        }
        missed += 1;
        let mut lanes = lock(&LANES);
        let lane = lanes.entry(queue).or_default();
        (lane.in_order, lane.busy_looks, lane.looked_at) = (in_order, busy_looks.saturating_add(1), now);
        HELD.fetch_add(1, Relaxed);
        if in_order {
            lane.entries.push_front(timed);
            break;
        }
        lane.entries.push_back(timed);
    }
    finished
}

fn take_oldest(queue: Handle) -> Option<(Timed, bool, u32)> {
    let mut lanes = lock(&LANES);
    let lane = lanes.get_mut(&queue)?;
    let timed = lane.entries.pop_front()?;
    if lane.entries.is_empty() {
        lane.entries.shrink_to(IDLE_LANE_CAPACITY);
    }
    HELD.fetch_sub(1, Relaxed);
    Some((timed, lane.in_order, std::mem::take(&mut lane.busy_looks)))
}

/// Lets go of a queue's events, finished or not.
pub fn abandon(queue: Handle) {
    while let Some((timed, ..)) = take_oldest(queue) {
        if !timed.try_finish(false, clock::monotonic()) {
            report::lose(LossReason::Unfinished, 1);
            timed.route.visit().release(timed.event);
        }
    }
}

/// Forgets every event without a driver call, and returns how many there were.
pub fn forget_all() -> usize {
    let mut lanes = lock(&LANES);
    lanes.clear();
    HELD.swap(0, Relaxed)
}

enum Progress {
    UnderWay,
    Failed,
    Done(Stamps),
}

impl Timed {
    /// Reports and releases the event, unless its command is still under way. `is_past` says that it cannot be.
    fn try_finish(&self, is_past: bool, now: u64) -> bool {
        let (visit, elapsed) = (self.route.visit(), now.saturating_sub(self.enqueued_at));
        match self.progress(&visit, is_past, elapsed) {
            Progress::UnderWay => return false,
            Progress::Failed => report::lose(LossReason::Unfinished, 1),
            Progress::Done(stamps) => self.report(stamps, elapsed),
        }
        visit.release(self.event);
        true
    }

    fn progress(&self, visit: &Visit, is_past: bool, elapsed: u64) -> Progress {
        let completion = devices::get(self.operation.device.into()).map(Device::completion);
        if completion == Some(Completion::EndTime) || (is_past && completion == Some(Completion::Status)) {
            match visit.end(self.event) {
                Some(end) if end != 0 => return Progress::Done(visit.stamps(self.event, end)),
                // Only its status tells a failed command from a slow one, so that is asked of old ones.
                _ if !is_past && elapsed < SECOND => return Progress::UnderWay,
                _ => {}
            }
        }
        match visit.status(self.event) {
            1.. => Progress::UnderWay,
            0 => Progress::Done(visit.stamps(self.event, visit.end(self.event).unwrap_or(0))),
            ..0 => Progress::Failed,
        }
    }

    fn report(&self, stamps: Stamps, elapsed: u64) {
        let Self { operation, enqueued_at, weight, work, .. } = *self;
        let intervals @ Intervals { wait, duration } = Intervals::judge(stamps, elapsed, operation.is_transfer());
        report::lose(LossReason::BadTimestamp, intervals.rejected());
        if let Some(duration) = duration {
            operation.note_duration(duration);
        }
        if wait.is_some() || duration.is_some() {
            let (operation, device_start) = (operation.id.into(), duration.map(|_| stamps.start));
            report::send_or_count(Record::Timing {
                operation,
                enqueued_at,
                wait,
                duration,
                device_start,
                weight,
                work,
            });
        }
    }
}
