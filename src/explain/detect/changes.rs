//! Change points: seeded binary segmentation (Kovács, Li, Bühlmann and Munk, 2023) of the rank statistic that
//! Pettitt's test (1979) is built on. Ranks make it indifferent to outliers and to the noise's distribution.

use std::ops::Range;

use crate::model::statistics::median;

/// Fewer values have no median to speak of.
pub const SHORTEST_SEGMENT: usize = 5;
/// Two segments, and room to place the cut between them.
const SHORTEST_INTERVAL: usize = 3 * SHORTEST_SEGMENT;
/// In standard deviations. Low, because what passes must still be large and lasting to be reported.
const SIGNIFICANCE: f64 = 3.7;
/// Levels closer than this are one level.
const SMALLEST_CHANGE: f64 = 0.025;

#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    pub range: Range<usize>,
    pub level: f64,
}

impl Segment {
    pub fn of(values: &[f64], range: Range<usize>) -> Self {
        Self { level: median(&values[range.clone()]), range }
    }
}

/// `values` are logarithms, so that a difference is a proportion.
pub fn segments(values: &[f64]) -> Vec<Segment> {
    let mut candidates: Vec<_> =
        seeded_intervals(values.len()).filter_map(|interval| best_split(values, interval)).collect();
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut cuts = vec![0, values.len()];
    for Split { interval, at, .. } in candidates {
        let next = cuts.partition_point(|&cut| cut <= interval.start);
        if cuts[next] >= interval.end {
            cuts.insert(next, at);
        }
    }
    let segment = |range| Segment::of(values, range);
    let mut segments = merge_alike(cuts.windows(2).map(|pair| segment(pair[0]..pair[1])).collect(), values);
    // Ranks find that there is a change; the values place it better.
    for index in 1..segments.len() {
        let (left, right) = (&segments[index - 1], &segments[index]);
        let range = left.range.start + 1..right.range.end - 1;
        let cut =
            range.start + best_cut(&values[range], |value| (value - left.level).abs() - (value - right.level).abs());
        (segments[index - 1].range.end, segments[index].range.start) = (cut, cut);
    }
    segments.into_iter().map(|each| segment(each.range)).collect()
}

/// Merges neighbours whose levels are all but equal, the closest first.
pub fn merge_alike(mut segments: Vec<Segment>, values: &[f64]) -> Vec<Segment> {
    loop {
        let gaps = segments.windows(2).map(|pair| (pair[1].level - pair[0].level).abs()).enumerate();
        let Some((index, _)) = gaps.filter(|(_, gap)| *gap < SMALLEST_CHANGE).min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return segments;
        };
        let next = segments.remove(index + 1);
        segments[index] = Segment::of(values, segments[index].range.start..next.range.end);
    }
}

/// How many leading values to put on the left, given what each costs there over what it costs on the right.
pub fn best_cut(values: &[f64], extra_cost: impl Fn(f64) -> f64) -> usize {
    let (mut cost, mut least, mut cut) = (0.0, 0.0, 0);
    for (index, &value) in values.iter().enumerate() {
        cost += extra_cost(value);
        if cost < least {
            (least, cut) = (cost, index + 1);
        }
    }
    cut
}

/// The whole, then halves, quarters and so on, each overlapping its neighbours by half.
fn seeded_intervals(count: usize) -> impl Iterator<Item = Range<usize>> {
    let layers = (0..usize::BITS).take_while(move |layer| count >> layer >= SHORTEST_INTERVAL);
    layers.flat_map(move |layer| {
        let halves = 2usize << layer;
        (0..halves - 1).map(move |half| half * count / halves..(half + 2) * count / halves)
    })
}

struct Split {
    interval: Range<usize>,
    at: usize,
    score: f64,
}

fn best_split(values: &[f64], interval: Range<usize>) -> Option<Split> {
    let ranks = ranks(&values[interval.clone()]);
    let count = ranks.len() as f64;
    let sums = ranks.iter().scan(0.0, |sum, rank| {
        *sum += rank - (count - 1.0) / 2.0;
        Some(*sum)
    });
    let scores = (1..).zip(sums).take(ranks.len() - SHORTEST_SEGMENT).skip(SHORTEST_SEGMENT - 1).map(
        |(left, sum): (usize, f64)| {
            (left, sum.abs() / (left as f64 * (count - left as f64) * (count + 1.0) / 12.0).sqrt())
        },
    );
    let (left, score) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (score >= SIGNIFICANCE).then(|| Split { at: interval.start + left, interval, score })
}

/// From 0; equal values share their mean rank.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for equal in order.chunk_by(|a, b| a.0 == b.0) {
        equal.iter().for_each(|&(_, index)| ranks[index] = below as f64 + (equal.len() - 1) as f64 / 2.0);
        below += equal.len();
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::segments;

    #[test]
    fn steps_are_placed_exactly_despite_outliers() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (up, down) = (random.usize(20..200), random.usize(250..380));
            let value = |index| {
                let outlier = if index % 37 == 5 && index + 3 < up { 2.0 } else { 0.0 };
                f64::from((up..down).contains(&index)) * 0.3 + random.f64() * 0.03 + outlier
            };
            let values: Vec<f64> = (0..400).map(value).collect();
            let starts: Vec<usize> = segments(&values).iter().map(|segment| segment.range.start).collect();
            assert_eq!(starts, [0, up, down], "seed {seed}");
        }
    }

    #[test]
    fn constant_and_tiny_series_are_one_segment() {
        for length in [1, 2, 14, 15, 500] {
            assert_eq!(segments(&vec![1.0; length]).len(), 1);
        }
    }
}
