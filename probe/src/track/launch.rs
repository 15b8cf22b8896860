//! One command on its way to the driver. Unless it is timed, this takes no lock and allocates nothing.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Budget, Record};

use super::budget::{Limits, Pool};
use super::pause;
use super::pending::{self, Ticket, Timed};
use super::queues::{self, Traits};
use super::registry::{self, Operation, SubjectId};
use crate::opencl::{Handle, Visit};
use crate::os::clock::{self, SECOND};
use crate::{report, settings};

/// Timing a launch costs the driver an event.
pub static TIMING: Pool = Pool::new();
/// Stamping one costs a look at the clock and a record; frames are inferred from the stamps.
pub static STAMPING: Pool = Pool::new();
pub const STAMPING_LIMITS: Limits = Limits { per_second: 20_000.0, each_per_second: 2000.0, burst: 4000.0 };

pub fn timing_limits() -> Option<Limits> {
    match settings::get().budget {
        Budget::All | Budget::PerSecond(0) => None,
        Budget::PerSecond(count) => {
            Some(Limits { per_second: count.into(), each_per_second: f64::INFINITY, burst: count.into() })
        }
    }
}

/// Commands that last this long cannot run more often than the budget allows, so all are timed.
fn long_duration() -> u64 {
    match settings::get().budget {
        Budget::All => 0,
        Budget::PerSecond(count) => SECOND.checked_div(count.into()).unwrap_or(u64::MAX),
    }
}

impl Operation {
    pub fn is_always_timed(&self) -> bool {
        self.typical.load(Relaxed) >= long_duration()
    }

    pub fn note_duration(&self, duration: u64) {
        // Capped, so that it takes several long runs in a row to make a kernel long, and not one outlier.
        let (capped, before) = (duration.min(long_duration().saturating_mul(2)), self.typical.load(Relaxed));
        self.typical.store(before - before / 4 + capped / 4, Relaxed);
        if self.timing.period() != 1 && self.is_always_timed() {
            self.timing.reset();
        }
    }
}

#[derive(Clone, Copy)]
pub enum Subject {
    Kernel(Handle),
    Fixed(SubjectId),
    /// Of a command buffer, which may be given in place of its queue.
    Replay,
}

impl Subject {
    #[inline(always)]
    pub fn key(self) -> u64 {
        match self {
            Self::Kernel(kernel) => kernel.key(),
            Self::Fixed(subject) => subject.key(),
            Self::Replay => SubjectId::COMMAND_BUFFER.key(),
        }
    }
}

thread_local! {
    /// The period at which `only_counted` has just drawn this thread's launch, which `plan` must not draw again.
    static DRAWN_AT: Cell<u32> = const { Cell::new(0) };
}

/// The launch's operation, if all that it needs is to be counted; else go on to [`Launch::plan`].
///
/// This is the path of nearly every launch of a busy program. It runs from cold caches, between two
/// long driver calls, so its cost is its length: it calls nothing and cannot panic.
#[inline(always)]
pub fn only_counted(queue: Handle, kernel: Handle) -> Option<&'static Operation> {
    let traits = queues::cached_traits(queue)?;
    let operation = registry::cached_kernel_operation(kernel, traits.device()?)?;
    if operation.unsent.is_due(operation.stamping.period()) {
        return None;
    }
    let period = operation.timing.period();
    if traits.is_profiled() && draw(operation, period) {
        note_draw(period);
        return None;
    }
    Some(operation)
}

#[cold]
#[inline(never)]
fn note_draw(period: u32) {
    DRAWN_AT.set(period);
}

pub struct Launch {
    operation: &'static Operation,
    traits: Traits,
    stamped: bool,
    /// 0 unless it is timed.
    weight: u32,
    /// 0 unless it is timed or stamped.
    at: u64,
}

impl Launch {
    /// `None` for a command that is none of the probe's business.
    pub fn plan(visit: &Visit, queue: Handle, subject: Subject) -> Option<Self> {
        let (traits, subject) = match subject {
            Subject::Kernel(kernel) => (queues::traits(visit, queue)?, registry::kernel_subject(visit, kernel)?),
            Subject::Fixed(subject) => (queues::traits(visit, queue)?, subject),
            Subject::Replay => (queues::known_traits(queue)?, SubjectId::COMMAND_BUFFER),
        };
        let operation = registry::operation(subject, traits.device()?)?;
        let stamped = operation.unsent.is_due(operation.stamping.period());
        let (period, drawn) = match (DRAWN_AT.take(), operation.timing.period()) {
            (0, period) => (period, traits.is_profiled() && draw(operation, period)),
            (period, _) => (period, true),
        };
        let at = if stamped || drawn { clock::monotonic() } else { 0 };
        let weight = if drawn && admit(operation, at) { period } else { 0 };
        if weight != 0 {
            pause::before_timed(visit, queue, traits);
        }
        Some(Self { operation, traits, stamped, weight, at })
    }

    #[inline(always)]
    pub fn is_timed(&self) -> bool {
        self.weight != 0
    }

    /// The driver has accepted the command. `event` is a reference for the probe to keep.
    pub fn enqueued(&self, visit: &Visit, queue: Handle, work: u64, event: Option<Handle>) {
        if self.stamped {
            stamp(self.operation, self.at, work);
        } else {
            self.operation.unsent.add(work);
        }
        if let Some(event) = event {
            let Self { operation, at: enqueued_at, weight, .. } = *self;
            let timed =
                Timed { event, route: visit.route, operation, enqueued_at, weight, work, ticket: Ticket::take() };
            pending::hold(queue, self.traits.is_in_order(), timed);
            pause::after_timed(visit, queue, self.traits, weight > 1);
        }
        if report::is_exiting() {
            report::flush();
        }
    }
}

/// True once in `period` times. A fixed stride could fall in step with the program's own rhythm.
#[inline(always)]
fn draw(operation: &Operation, period: u32) -> bool {
    // Threads that race may share a draw, which leaves each one's chance as it is.
    let mut rng = fastrand::Rng::with_seed(operation.seed.load(Relaxed));
    let drawn = u64::from(rng.u32(..)) * u64::from(period) < 1 << 32;
    operation.seed.store(rng.get_seed(), Relaxed);
    drawn
}

#[inline(never)]
fn admit(operation: &Operation, now: u64) -> bool {
    if settings::get().budget == Budget::PerSecond(0) || report::is_exiting() {
        return false;
    }
    report::start();
    if !operation.is_always_timed() {
        operation.timing.pay(&TIMING);
    }
    pending::make_room(now)
}

#[inline(never)]
fn stamp(operation: &Operation, at: u64, work: u64) {
    let (earlier, earlier_work) = operation.unsent.take();
    let (count, work) = (earlier + 1, earlier_work.saturating_add(work));
    if !report::send(Record::Launches { operation: operation.id.into(), at, exact: true, count, work }) {
        operation.unsent.spill(count, work);
    }
    operation.stamping.pay(&STAMPING);
}
