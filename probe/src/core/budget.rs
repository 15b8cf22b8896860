//! Shares a rate of costly picks (timing a launch, stamping it) among operations.
//!
//! Each operation has a period: one launch in that many is picked. The period depends only on what
//! came before the launch, so weighting a pick by it gives unbiased totals. The reporter sets periods
//! from recent rates; between its turns, an operation that outruns its credit doubles its own.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};

use accel_protocol::Budget;

use super::settings;
use super::thrift::Part;
use crate::os::clock::SECOND;

/// Timing a launch costs the driver an event.
pub static TIMING: Pool = Pool::new();
/// Stamping one costs a look at the clock and a record; frames are inferred from the stamps.
pub static STAMPING: Pool = Pool::new();
pub const STAMPING_LIMITS: Limits = Limits { per_second: 20_000.0, each_per_second: 2000.0, burst: 4000.0 };

/// How many of the budget's timings each one stands for.
static TIMING_COST: AtomicU32 = AtomicU32::new(1);

/// For a driver whose timings cost that many times what a GPU's do. It holds for the whole process.
pub fn raise_timing_cost(cost: u32) {
    if TIMING_COST.fetch_max(cost, Relaxed) < cost {
        timing_limits().inspect(|limits| TIMING.open(*limits));
    }
}

/// `None` if all launches are timed.
fn timings_a_second() -> Option<u32> {
    let Budget::PerSecond(count) = settings::get().budget else { return None };
    Some(count.div_ceil(TIMING_COST.load(Relaxed)))
}

/// `None` if all launches are timed, or none.
pub fn timing_limits() -> Option<Limits> {
    let count = timings_a_second().filter(|count| *count > 0)?;
    Some(Limits { per_second: count.into(), each_per_second: f64::INFINITY, burst: count.into() })
}

/// Commands that last this long cannot run more often than the budget allows.
pub fn always_timed_duration() -> u64 {
    timings_a_second().map_or(0, |count| SECOND.checked_div(count.into()).unwrap_or(u64::MAX))
}

/// Credits are kept in thousandths of a pick, so that small budgets add up.
const PICK: i64 = 1000;
/// What a new or idle operation may pick whatever the others have used.
const FIRST_PICKS: i64 = 8 * PICK;
const PICKS_PER_DOUBLING: i64 = 4 * PICK;
const MAX_PERIOD: u32 = 1 << 20;
/// Keeps chance alone from using up an operation's credit.
const CREDIT_MARGIN: f64 = 1.25;
/// When there is not enough for all, this part is kept back for bursts and new operations.
const RESERVE: f64 = 0.5;
/// The operations that take this much of what is shared count as rare, however often they are launched.
const RAREST: f64 = 0.25;
/// Rates that are alike differ by a launch or two. A bias this large towards older operations keeps their order steady.
const SENIORITY: f64 = 0.3;

/// One operation's part in a budget.
pub struct Sampler {
    period: AtomicU32,
    credit: AtomicI64,
}

impl Default for Sampler {
    fn default() -> Self {
        Self { period: AtomicU32::new(1), credit: AtomicI64::new(FIRST_PICKS) }
    }
}

impl Sampler {
    #[inline(always)]
    pub fn period(&self) -> u32 {
        self.period.load(Relaxed)
    }

    pub fn reset(&self) {
        self.period.store(1, Relaxed);
        self.credit.store(FIRST_PICKS, Relaxed);
    }

    pub fn pay(&self, pool: &Pool) {
        let pool_is_empty = pool.credit.fetch_sub(PICK, Relaxed) <= PICK;
        if self.credit.fetch_sub(PICK, Relaxed) <= PICK && pool_is_empty {
            self.period.store((self.period() * 2).min(MAX_PERIOD), Relaxed);
            self.credit.store(PICKS_PER_DOUBLING, Relaxed);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub per_second: f64,
    pub each_per_second: f64,
    /// How many unused picks may be saved up for a burst.
    pub burst: f64,
}

/// What is left of a budget.
pub struct Pool {
    credit: AtomicI64,
}

/// An operation's launches a second.
pub struct Demand<'a> {
    pub sampler: &'a Sampler,
    /// Over about the last second.
    pub steady: f64,
    /// Since the last plan.
    pub latest: f64,
    /// How much of its share it takes when there is not enough for all. What it leaves is not spent.
    pub part: Part,
}

impl Pool {
    pub const fn new() -> Self {
        Self { credit: AtomicI64::new(0) }
    }

    /// A program that is busy from its first moment should not pay for a whole burst at once.
    pub fn open(&self, limits: Limits) {
        self.credit.store(credits(limits.burst / 10.0), Relaxed);
    }

    /// Sets the periods, `seconds` after the last time.
    pub fn plan<'a>(&self, limits: Limits, seconds: f64, demands: impl Iterator<Item = Demand<'a>>) {
        let overdrawn = top_up(&self.credit, limits.per_second * seconds, limits.burst) <= 0;
        let demands: Vec<_> = demands.collect();
        let exceeds = |rate: &dyn Fn(&Demand) -> f64| {
            demands.iter().map(|demand| rate(demand).min(limits.each_per_second)).sum::<f64>() > limits.per_second
        };
        // A program that keeps within the budget may burst. One that does not is followed closely.
        let is_tight = overdrawn || exceeds(&|demand| demand.steady);
        let rate = |demand: &Demand| if is_tight { demand.steady.max(demand.latest) } else { demand.steady };
        let rank = |age: usize, demand: &Demand| rate(demand) * (1.0 + SENIORITY * age as f64 / demands.len() as f64);
        let mut rates: Vec<_> =
            demands.iter().enumerate().map(|(age, each)| (rank(age, each), rate(each), each)).collect();
        rates.sort_by(|a, b| a.0.total_cmp(&b.0));

        let is_scarce = exceeds(&rate);
        let shared = limits.per_second * if is_scarce { 1.0 - RESERVE } else { 1.0 };
        let mut left = shared;
        for (index, (_, rate, Demand { sampler, part, .. })) in rates.iter().enumerate() {
            // The rarest get all they want, up to half of the budget; the others share the rest evenly.
            let share = (left / (rates.len() - index) as f64).max(left - shared / 2.0);
            let most = limits.each_per_second * if *rate > limits.each_per_second { 1.0 - RESERVE } else { 1.0 };
            let period = (rate / share.min(most)).ceil().clamp(1.0, MAX_PERIOD.into());
            let if_sampled = if left < shared * (1.0 - RAREST) { part.if_frequent } else { part.if_rare };
            let part = if period > 1.0 { if_sampled } else { part.if_unsampled };
            left -= rate / period;
            let period = if is_scarce { (period / part).min(MAX_PERIOD.into()) } else { period };
            let picks = rate / period;
            sampler.period.store(period as u32, Relaxed);
            top_up(&sampler.credit, picks * seconds * CREDIT_MARGIN, picks + (FIRST_PICKS / PICK) as f64);
        }
    }
}

fn credits(picks: f64) -> i64 {
    (picks * PICK as f64) as i64
}

/// Forgives any debt, and returns the credit as it was.
fn top_up(credit: &AtomicI64, picks: f64, most: f64) -> i64 {
    let raised = |before: i64| Some(before.max(0).saturating_add(credits(picks)).min(credits(most)));
    credit.fetch_update(Relaxed, Relaxed, raised).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::{Demand, Limits, Part, Pool, Sampler};

    const LIMITS: Limits = Limits { per_second: 1000.0, each_per_second: f64::INFINITY, burst: 1000.0 };

    #[derive(Clone, Copy, Default)]
    struct Tally {
        launches: u64,
        picks: u64,
        weight: u64,
    }

    /// Launches at steady `rates` for ten seconds, planning every 50 ms if `planned`.
    fn simulate(rates: &[u32], planned: bool) -> Vec<Tally> {
        let (pool, mut rng) = (Pool::new(), fastrand::Rng::with_seed(7));
        let samplers: Vec<_> = rates.iter().map(|_| Sampler::default()).collect();
        let mut tallies = vec![Tally::default(); rates.len()];
        pool.open(LIMITS);
        for _ in 0..200 {
            for ((sampler, rate), tally) in samplers.iter().zip(rates).zip(&mut tallies) {
                for _ in 0..rate / 20 {
                    tally.launches += 1;
                    if rng.u32(..sampler.period()) == 0 {
                        tally.picks += 1;
                        tally.weight += u64::from(sampler.period());
                        sampler.pay(&pool);
                    }
                }
            }
            if planned {
                let demand = |(sampler, &rate): (_, &u32)| Demand {
                    sampler,
                    steady: rate.into(),
                    latest: rate.into(),
                    part: Part::ALL,
                };
                pool.plan(LIMITS, 0.05, samplers.iter().zip(rates).map(demand));
            }
        }
        tallies
    }

    #[test]
    fn below_the_budget_everything_is_picked() {
        assert!(simulate(&[600, 200, 60, 60], true).iter().all(|tally| tally.picks == tally.launches));
    }

    #[test]
    fn above_it_the_rare_are_still_picked_and_weights_add_up() {
        let tallies = simulate(&[[60].as_slice(), &[2000; 50], &[100_000]].concat(), true);
        assert_eq!(tallies[0].picks, tallies[0].launches);
        let sum = |field: fn(&Tally) -> u64| tallies.iter().map(field).sum::<u64>() as f64;
        assert!((4500.0..7500.0).contains(&sum(|tally| tally.picks)), "{}", sum(|tally| tally.picks));
        assert!((sum(|tally| tally.weight) / sum(|tally| tally.launches) - 1.0).abs() < 0.1);
    }

    #[test]
    fn of_operations_that_are_alike_the_older_stay_whole_and_the_frequent_are_thinned() {
        let samplers = [(); 4].map(|()| Sampler::default());
        let part = Part { if_frequent: 0.125, ..Part::ALL };
        let demand = |(sampler, steady)| Demand { sampler, steady, latest: steady, part };
        Pool::new().plan(LIMITS, 0.05, samplers.iter().zip([201.0, 200.0, 199.0, 5000.0]).map(demand));
        assert_eq!(samplers.each_ref().map(Sampler::period), [1, 24, 16, 304]);
    }

    #[test]
    fn over_the_budget_about_a_third_of_it_is_spent() {
        let part = crate::core::thrift::part_of_timings(1.0, 0);
        for (rates, periods) in [([900.0, 60.0], [1, 1]), ([1100.0, 0.0], [4, 1]), ([20_000.0, 240.0], [115, 1])] {
            let samplers = [(); 2].map(|()| Sampler::default());
            let demand = |(sampler, steady)| Demand { sampler, steady, latest: steady, part };
            Pool::new().plan(LIMITS, 0.05, samplers.iter().zip(rates).map(demand));
            assert_eq!(samplers.each_ref().map(Sampler::period), periods);
        }
    }

    #[test]
    fn the_cost_is_bounded_even_if_the_reporter_never_runs() {
        assert!(simulate(&[200_000], false)[0].picks < 250);
    }
}
