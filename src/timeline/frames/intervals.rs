//! How regular the intervals between one operation's launches are.

/// Each interval is compared with the median of this many neighbours, since a slowdown does not end a pattern.
const NEIGHBOURS: usize = 9;
/// Against that median. A frame that was missed, and so doubled, lies outside.
const ALIKE: std::ops::RangeInclusive<f64> = 0.6..=1.7;
/// Even intervals are this share of all, and hold this many times the others' time.
const LEAST_SHARE_ALIKE: f64 = 0.7;
const LEAST_TIME_ALIKE: f64 = 1.5;
/// In standard errors: how far the shares of odd intervals of two kernels in one loop differ by chance.
const BY_CHANCE: f64 = 4.0;
/// However short the run.
const MOST_BY_CHANCE: f64 = 0.35;
/// A few pauses, such as a first launch's compilation, prove nothing: this many, and one more in so many intervals.
const PAUSES: usize = 2;
const INTERVALS_FOR_A_PAUSE: usize = 1000;
/// In launches. The search for a period takes time in proportion to its square.
const LONGEST_PERIOD: usize = 256;
/// The latest intervals are searched, enough for this many of the longest period.
const PERIODS_SEARCHED: usize = 16;
/// A period shows in this many gaps at least, and this share of them keep to it.
const FEWEST_GAPS: usize = 3;
pub const NEARLY_ALL: f64 = 0.9;
/// Against the lower quartile. One long stall would lift the mean above every real gap.
const GAP_FACTOR: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evenness {
    Uneven,
    /// Most intervals are alike, but long ones hold much of the time: bursts, or frames with stalls.
    MostlyEven,
    Even,
}

impl Evenness {
    pub fn of(intervals: &[f64]) -> Self {
        let mut odd = odd_ones(intervals);
        let alike_seconds = intervals.iter().sum::<f64>() - odd.iter().sum::<f64>();
        odd.sort_by(|a, b| b.total_cmp(a));
        let odd_seconds: f64 = odd.iter().skip(PAUSES + intervals.len() / INTERVALS_FOR_A_PAUSE).sum();
        match (
            (intervals.len() - odd.len()) as f64 >= LEAST_SHARE_ALIKE * intervals.len() as f64,
            alike_seconds >= LEAST_TIME_ALIKE * odd_seconds,
        ) {
            (true, true) => Self::Even,
            (true, false) => Self::MostlyEven,
            (false, _) => Self::Uneven,
        }
    }
}

/// The intervals that are unlike their neighbours.
fn odd_ones(intervals: &[f64]) -> Vec<f64> {
    let mut odd = Vec::new();
    for group in intervals.chunks(NEIGHBOURS) {
        let mut sorted = group.to_vec();
        sorted.sort_by(f64::total_cmp);
        let usual = sorted[sorted.len() / 2];
        odd.extend(group.iter().filter(|&interval| !(ALIKE.start() * usual..=ALIKE.end() * usual).contains(interval)));
    }
    odd
}

pub fn are_about_as_even(intervals: &[f64], others: &[f64]) -> bool {
    let odd_share = |intervals: &[f64]| odd_ones(intervals).len() as f64 / intervals.len() as f64;
    let (own, other) = (odd_share(intervals), odd_share(others));
    let pooled = own.midpoint(other);
    own - other <= (BY_CHANCE * (2.0 * pooled * (1.0 - pooled) / intervals.len() as f64).sqrt()).min(MOST_BY_CHANCE)
}

/// The smallest number of launches after which the long intervals repeat.
pub fn period_of_gaps(intervals: &[f64]) -> Option<usize> {
    let intervals = &intervals[intervals.len().saturating_sub(PERIODS_SEARCHED * LONGEST_PERIOD)..];
    let mut sorted = intervals.to_vec();
    sorted.sort_by(f64::total_cmp);
    let threshold = (sorted.iter().sum::<f64>() / sorted.len() as f64).min(GAP_FACTOR * sorted.get(sorted.len() / 4)?);
    period(&intervals.iter().map(|&interval| usize::from(interval > threshold)).collect::<Vec<_>>(), 2)
}

/// The smallest shift, from `shortest` on, that brings nearly all counts other than 0 onto their like.
pub fn period(counts: &[usize], shortest: usize) -> Option<usize> {
    let counts = &counts[counts.len().saturating_sub(PERIODS_SEARCHED * LONGEST_PERIOD)..];
    (shortest..=LONGEST_PERIOD.min(counts.len() / (FEWEST_GAPS + 1))).find(|&period| {
        let pairs = || counts.iter().zip(&counts[period..]).filter(|(count, _)| **count > 0);
        let (all, repeated) = (pairs().count(), pairs().filter(|(count, later)| count == later).count());
        all >= FEWEST_GAPS && repeated as f64 / all as f64 >= NEARLY_ALL
    })
}
