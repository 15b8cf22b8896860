//! A distribution of durations, classic and exponential at once.
//!
//! prometheus-client's histogram cannot take a weight, which sampled launches need, nor give quantiles.

use std::iter::repeat_n;

/// 32 buckets for each doubling: a quantile is right to about 2 %.
pub const SCHEMA: i32 = 5;
const PER_DOUBLING: f64 = (1 << SCHEMA) as f64;
/// 2^-24 s. Anything shorter counts as no time at all.
pub const ZERO_THRESHOLD: f64 = 1.0 / (1 << 24) as f64;
/// 2^12 s. Anything longer shares the last exponential bucket.
const LAST_INDEX: i32 = 12 << SCHEMA;
/// Native histograms carry signed counts, and no honest program gets near this.
const MAX_COUNT: u64 = 1 << 62;

pub const COMMAND_BOUNDS: &[f64] = &[
    1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
    1.0, 2.5, 5.0, 10.0, 25.0, 50.0, 100.0,
];

/// With a bound just above the period of each common frame rate.
pub const FRAME_BOUNDS: &[f64] = &[
    0.001, 0.002, 0.003, 0.0042, 0.0055, 0.007, 0.0085, 0.0112, 0.014, 0.017, 0.021, 0.026, 0.034, 0.042, 0.05, 0.06,
    0.07, 0.085, 0.1, 0.125, 0.16, 0.2, 0.25, 0.35, 0.5, 1.0, 2.5, 10.0, 100.0,
];

#[derive(Clone, Debug)]
pub struct Histogram {
    bounds: &'static [f64],
    /// One for each bound, and one for what lies above the last.
    classic: Box<[u64]>,
    zero: u64,
    /// Bucket `i` ends at 2^(i/32); this holds the buckets from `first_index` on.
    exponential: Box<[u64]>,
    first_index: i32,
    count: u64,
    sum: f64,
    min: f64,
    max: f64,
}

impl Histogram {
    pub fn new(bounds: &'static [f64]) -> Self {
        let classic = vec![0; bounds.len() + 1].into();
        Self {
            bounds,
            classic,
            zero: 0,
            exponential: Box::default(),
            first_index: 0,
            count: 0,
            sum: 0.0,
            min: f64::MAX,
            max: 0.0,
        }
    }

    pub fn observe(&mut self, seconds: f64, weight: u64) {
        if !(0.0..f64::INFINITY).contains(&seconds) || weight == 0 || self.count.saturating_add(weight) > MAX_COUNT {
            return;
        }
        self.count += weight;
        self.sum += seconds * weight as f64;
        (self.min, self.max) = (self.min.min(seconds), self.max.max(seconds));
        // Among so few, counting is quicker than a search.
        self.classic[self.bounds.iter().filter(|&&bound| bound < seconds).count()] += weight;
        if seconds <= ZERO_THRESHOLD {
            self.zero += weight;
        } else {
            *self.bucket(((seconds.log2() * PER_DOUBLING).ceil() as i32).min(LAST_INDEX)) += weight;
        }
    }

    /// `other` has the same bounds.
    pub(super) fn absorb(&mut self, other: &Self) {
        if self.count.saturating_add(other.count) > MAX_COUNT {
            return;
        }
        (self.count, self.sum, self.zero) = (self.count + other.count, self.sum + other.sum, self.zero + other.zero);
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        self.classic.iter_mut().zip(&other.classic).for_each(|(own, count)| *own += count);
        (other.first_index..).zip(&other.exponential).for_each(|(index, count)| *self.bucket(index) += count);
    }

    fn bucket(&mut self, index: i32) -> &mut u64 {
        if self.exponential.is_empty() {
            self.first_index = index;
        }
        let (first, end) = (self.first_index, self.first_index + self.exponential.len() as i32);
        if !(first..end).contains(&index) {
            self.first_index = first.min(index);
            let [below, above] = [first - index, index + 1 - end].map(|count| repeat_n(0, count.max(0) as usize));
            self.exponential = below.chain(self.exponential.iter().copied()).chain(above).collect();
        }
        &mut self.exponential[(index - self.first_index) as usize]
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn sum(&self) -> f64 {
        self.sum
    }

    pub fn zero_count(&self) -> u64 {
        self.zero
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    pub fn max(&self) -> Option<f64> {
        (self.count > 0).then_some(self.max)
    }

    /// Upper bounds and the count in each bucket alone, ending with infinity.
    pub fn classic_buckets(&self) -> Vec<(f64, u64)> {
        self.bounds.iter().copied().chain([f64::INFINITY]).zip(self.classic.iter().copied()).collect()
    }

    /// The buckets that hold anything, at a schema no finer than [`SCHEMA`]: bucket `i` ends at 2^(i/2^schema).
    pub fn exponential_buckets(&self, schema: i32) -> Vec<(i32, u64)> {
        let mut merged: Vec<(i32, u64)> = Vec::new();
        for (index, &count) in (self.first_index..).zip(&self.exponential).filter(|(_, count)| **count > 0) {
            let index = ((index - 1) >> (SCHEMA - schema).max(0)) + 1;
            match merged.last_mut() {
                Some((last, sum)) if *last == index => *sum += count,
                _ => merged.push((index, count)),
            }
        }
        merged
    }

    pub fn quantile(&self, share: f64) -> Option<f64> {
        let mut rank = share * self.count as f64 - self.zero as f64;
        if self.zero > 0 && rank <= 0.0 {
            return Some(self.min);
        }
        for (index, count) in self.exponential_buckets(SCHEMA) {
            if rank <= count as f64 {
                let position = f64::from(index - 1) + rank / count as f64;
                return Some((position / PER_DOUBLING).exp2().clamp(self.min, self.max));
            }
            rank -= count as f64;
        }
        self.max()
    }
}

#[cfg(test)]
mod tests {
    use super::{COMMAND_BOUNDS, Histogram};

    #[test]
    fn weighted_quantiles_match_the_sorted_values() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut histogram = Histogram::new(COMMAND_BOUNDS);
            let mut values = Vec::new();
            for _ in 0..random.usize(1..400) {
                let (seconds, weight) = (10f64.powf(random.f64() * 8.0 - 6.0), random.usize(1..20));
                histogram.observe(seconds, weight as u64);
                values.extend(std::iter::repeat_n(seconds, weight));
            }
            values.sort_by(f64::total_cmp);
            for share in [0.05, 0.5, 0.99, 1.0] {
                let exact = values[(share * values.len() as f64).ceil() as usize - 1];
                assert!((histogram.quantile(share).unwrap() / exact - 1.0).abs() < 0.023, "seed {seed}, {share}");
            }
            assert_eq!(histogram.classic_buckets().iter().map(|bucket| bucket.1).sum::<u64>(), values.len() as u64);
        }
    }

    #[test]
    fn a_value_on_a_bound_belongs_to_the_bucket_that_ends_there() {
        let mut histogram = Histogram::new(COMMAND_BOUNDS);
        [0.5, 0.501, 1.0, 1.01].into_iter().for_each(|seconds| histogram.observe(seconds, 1));
        assert_eq!(histogram.exponential_buckets(3), [(-8, 1), (-7, 1), (0, 1), (1, 1)]);
        let filled: Vec<_> = histogram.classic_buckets().into_iter().filter(|bucket| bucket.1 > 0).collect();
        assert_eq!(filled, [(0.5, 1), (1.0, 2), (2.5, 1)]);
    }
}
