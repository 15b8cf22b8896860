//! How often each operation is launched, and from that its share of the budgets.

use crate::core::budget::{Demand, Limits, STAMPING, STAMPING_LIMITS, TIMING, timing_limits};
use crate::core::{operations, thrift};
use crate::os::clock::{MILLISECOND, SECOND};

/// Rates are taken over this window and the one before it, so that a program's bursts even out.
const WINDOW: u64 = SECOND;
/// A rate over less time says little. Until then, a busy operation raises its own period.
const SHORTEST_SPAN: u64 = 25 * MILLISECOND;

#[derive(Clone, Copy, Default)]
struct Counts {
    since_plan: u64,
    window: u64,
    window_before: u64,
}

#[derive(Default)]
pub struct Rates {
    by_operation: Vec<Counts>,
    /// Time spent waiting for a device, in this window and the one before.
    pub waited: u64,
    waited_before: u64,
    planned_at: u64,
    window_start: u64,
    window_before_start: u64,
}

impl Rates {
    pub fn count(&mut self, operation: usize, launches: u64, at: u64) {
        if self.by_operation.is_empty() {
            // Time before the first command, spent compiling kernels say, earns no credit and lowers no rate.
            (self.planned_at, self.window_start, self.window_before_start) = (at, at, at);
        }
        if self.by_operation.len() <= operation {
            self.by_operation.resize(operation + 1, Counts::default());
        }
        self.by_operation[operation].since_plan += launches;
        self.by_operation[operation].window += launches;
    }

    pub fn plan(&mut self, now: u64) {
        if self.by_operation.is_empty() || now < self.planned_at + SHORTEST_SPAN {
            return;
        }
        let seconds = |since: u64| (now - since).max(1) as f64 / SECOND as f64;
        let (step, span) = (seconds(self.planned_at), seconds(self.window_before_start));
        let waiting = self.waited.saturating_add(self.waited_before) as f64 / SECOND as f64 / span;
        let active = || {
            let counted = operations::all().zip(&self.by_operation);
            counted.filter(|(_, counts)| counts.window + counts.window_before != 0)
        };
        let demand = |sampler, counts: &Counts, part| Demand {
            part,
            sampler,
            steady: (counts.window + counts.window_before) as f64 / span,
            latest: counts.since_plan as f64 / step,
        };
        let (most, part) = thrift::stamps(waiting);
        let limits = Limits { per_second: STAMPING_LIMITS.per_second.min(most), ..STAMPING_LIMITS };
        STAMPING.plan(limits, step, active().map(|(operation, counts)| demand(&operation.stamping, counts, part)));
        if let Some(limits) = timing_limits() {
            let sampled = active().filter(|(operation, _)| !operation.is_always_timed());
            TIMING.plan(
                limits,
                step,
                sampled.map(|(operation, counts)| {
                    demand(&operation.timing, counts, thrift::part_of_timings(waiting, operation.usual_duration()))
                }),
            );
        }

        let window_is_over = now - self.window_start >= WINDOW;
        for (operation, counts) in operations::all().zip(&mut self.by_operation) {
            counts.since_plan = 0;
            if window_is_over {
                if counts.window == 0 && counts.window_before != 0 {
                    operation.reset_samplers();
                }
                counts.window_before = std::mem::take(&mut counts.window);
            }
        }
        self.planned_at = now;
        if window_is_over {
            self.waited_before = std::mem::take(&mut self.waited);
            (self.window_before_start, self.window_start) = (self.window_start, now);
        }
    }
}
