//! One command on its way to the driver. Unless it is timed, this takes no lock and allocates nothing.

use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Budget, Record};

use super::budget::{STAMPING, TIMING};
use super::operations::Operation;
use super::pending::{self, Event, Timed};
use super::{host, lifecycle, outbox, settings};
use crate::os::clock;

pub struct Launch {
    operation: &'static Operation,
    stamped: bool,
    /// How many launches its timing stands for; 0 unless it is timed.
    pub weight: u32,
    /// 0 unless it is timed or stamped.
    pub at: u64,
}

impl Launch {
    #[inline(always)]
    pub fn plan(operation: &'static Operation, can_be_timed: bool) -> Self {
        let (stamped, period) = (operation.unsent.is_due(1, operation.stamping.period()), operation.timing.period());
        let drawn = can_be_timed && draw(operation, period);
        let at = if stamped || drawn { clock::monotonic() } else { 0 };
        Self { operation, stamped, weight: if drawn && admit(operation, at) { period } else { 0 }, at }
    }

    /// What [`Self::plan`] would give, if that is neither timed nor stamped. If not, it changes nothing.
    #[inline(always)]
    pub fn routine(operation: &'static Operation) -> Option<Self> {
        let (drawn, seed) = next_draw(operation, operation.timing.period());
        (!drawn && !operation.unsent.is_due(1, operation.stamping.period())).then(|| {
            operation.seed.store(seed, Relaxed);
            Self { operation, stamped: false, weight: 0, at: 0 }
        })
    }

    /// The driver has accepted the command.
    #[inline(always)]
    pub fn count(&self, work: u64) {
        if self.stamped {
            stamp(self.operation, self.at, 1, work);
        } else {
            self.operation.unsent.add(1, work);
        }
        if self.operation.direction.is_none() {
            host::note_kernel_launch(self.stamped.then_some(self.at));
        }
        if outbox::is_exiting() {
            outbox::flush();
        }
    }

    /// Keeps a timed command's event until it can be read. `queue` is a key that no other API uses.
    pub fn hold(&self, queue: u64, in_order: bool, work: u64, event: Box<dyn Event>) {
        let Self { operation, at: enqueued_at, weight, .. } = *self;
        pending::hold(queue, in_order, Timed { event, operation, enqueued_at, weight, work });
    }
}

/// For an API whose commands are recorded before they are launched: the weight of a timing, if this one is to have one.
#[inline(always)]
pub fn pick(operation: &Operation) -> Option<u32> {
    let period = operation.timing.period();
    (draw(operation, period) && admit(operation, clock::monotonic())).then_some(period)
}

/// Its other half: that many kernels were launched together, `at`.
pub fn count(operation: &Operation, at: u64, count: u64, work: u64) {
    let stamped = operation.unsent.is_due(count, operation.stamping.period());
    if stamped {
        stamp(operation, at, count, work)
    } else {
        operation.unsent.add(count, work)
    }
    host::note_kernel_launch(stamped.then_some(at));
    if outbox::is_exiting() {
        outbox::flush();
    }
}

/// True once in `period` times. A fixed stride could fall in step with the program's own rhythm.
#[inline(always)]
pub fn draw(operation: &Operation, period: u32) -> bool {
    // Threads that race may share a draw, which leaves each one's chance as it is.
    let (drawn, seed) = next_draw(operation, period);
    operation.seed.store(seed, Relaxed);
    drawn
}

/// With the seed for the one after.
#[inline(always)]
fn next_draw(operation: &Operation, period: u32) -> (bool, u64) {
    let mut rng = fastrand::Rng::with_seed(operation.seed.load(Relaxed));
    (u64::from(rng.u32(..)) * u64::from(period) < 1 << 32, rng.get_seed())
}

#[cold]
fn admit(operation: &Operation, now: u64) -> bool {
    if settings::get().budget == Budget::PerSecond(0) || outbox::is_exiting() {
        return false;
    }
    lifecycle::start();
    if !operation.is_always_timed() {
        operation.timing.pay(&TIMING);
    }
    pending::make_room(now)
}

#[cold]
fn stamp(operation: &Operation, at: u64, count: u64, work: u64) {
    lifecycle::start();
    let (earlier, earlier_work) = operation.unsent.take();
    send(operation, at, true, (earlier + count, earlier_work.saturating_add(work)));
    operation.stamping.pay(&STAMPING);
}

pub fn send(operation: &Operation, at: u64, exact: bool, (count, work): (u64, u64)) {
    if count != 0 && !outbox::send(Record::Launches { operation: operation.id.into(), at, exact, count, work }) {
        operation.unsent.spill(count, work);
    }
}
