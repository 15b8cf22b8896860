//! Finds the kernel whose launches mark a program's frames.

use std::collections::BTreeMap;

use super::activity::{Activity, ActivityKind};
use crate::model::{Span, Time};

const FEWEST_FRAMES: usize = 6;
/// Anything faster is a launch loop, not frames.
const SHORTEST_FRAME_SECONDS: f64 = 0.000_2;
const LONGEST_STRIDE: usize = 256;

/// A frame is `launches` launches of `operation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub operation: u32,
    pub launches: u32,
}

/// One operation's launches.
struct Stream {
    operation: u32,
    is_kernel: bool,
    /// When, and how many had been launched by then.
    stamps: Vec<(Time, u64)>,
    launches: u64,
}

/// `activities` are in order of time.
pub fn infer(activities: &[Activity], is_kernel: impl Fn(u32) -> bool) -> Option<Pattern> {
    let streams = streams(activities, is_kernel);
    let main_loop = main_loop(&streams)?;
    let recurring: Vec<Rhythm> = streams.iter().filter_map(|stream| Rhythm::of(stream, main_loop)).collect();
    let chosen = choose(&recurring)?;
    let waits = activities.iter().filter(|activity| {
        matches!(activity.kind, ActivityKind::Host { waiting, .. } if waiting > 0.0)
            && (main_loop.start..=main_loop.end).contains(&activity.at)
    });
    let stride = stride(chosen, &recurring, waits.count() as f64)?;
    let frame_seconds = main_loop.seconds() / chosen.launches * stride as f64;
    (frame_seconds >= SHORTEST_FRAME_SECONDS)
        .then_some(Pattern { operation: chosen.stream.operation, launches: stride as u32 })
}

/// Whether some operation has run lately, but too seldom yet to tell if it marks frames longer than any other's.
pub fn may_have_longer_frames(activities: &[Activity]) -> bool {
    let (Some(first), Some(last)) = (activities.first(), activities.last()) else { return false };
    let middle = first.at + last.at.since(first.at) / 2;
    // Its first and last launches may lie outside the main loop.
    streams(activities, |_| true)
        .iter()
        .any(|stream| stream.stamps.len() < FEWEST_FRAMES + 2 && stream.span().end >= middle)
}

fn streams(activities: &[Activity], is_kernel: impl Fn(u32) -> bool) -> Vec<Stream> {
    let mut streams = BTreeMap::new();
    for activity in activities {
        if let ActivityKind::Launches { operation, exact, count, .. } = activity.kind {
            let new = || Stream { operation, is_kernel: is_kernel(operation), stamps: Vec::new(), launches: 0 };
            let stream = streams.entry(operation).or_insert_with(new);
            stream.launches += u64::from(count);
            if exact && count > 0 {
                stream.stamps.push((activity.at, stream.launches));
            }
        }
    }
    streams.into_values().filter(|stream| !stream.stamps.is_empty()).collect()
}

impl Stream {
    fn span(&self) -> Span {
        Span::new(self.stamps[0].0, self.stamps[self.stamps.len() - 1].0)
    }

    fn stamps_within(&self, span: Span) -> &[(Time, u64)] {
        let stamps = &self.stamps[self.stamps.partition_point(|stamp| stamp.0 < span.start)..];
        &stamps[..stamps.partition_point(|stamp| stamp.0 <= span.end)]
    }
}

/// When the program's loop ran, as against its set-up and tear-down. `None` if it is one phase after another.
fn main_loop(streams: &[Stream]) -> Option<Span> {
    let kernels = || streams.iter().filter(|stream| stream.is_kernel);
    let whole = Span::new(kernels().map(|each| each.span().start).min()?, kernels().map(|each| each.span().end).max()?);
    let weight = |stream: &Stream| {
        let runs_to_the_end = whole.end.seconds_since(stream.span().end) <= whole.seconds() / 10.0;
        stream.span().seconds() * (stream.launches as f64).sqrt() * if runs_to_the_end { 4.0 } else { 1.0 }
    };
    let often = kernels().filter(|stream| stream.stamps.len() >= FEWEST_FRAMES);
    let span = often.max_by(|a, b| weight(a).total_cmp(&weight(b)))?.span();
    let inside: usize = kernels().map(|stream| stream.stamps_within(span).len()).sum();
    let all: usize = kernels().map(|stream| stream.stamps.len()).sum();
    (inside * 2 > all || span.seconds() * 2.0 > whole.seconds()).then_some(span)
}

/// A stream that recurs throughout the main loop.
struct Rhythm<'a> {
    stream: &'a Stream,
    stamps: &'a [(Time, u64)],
    launches: f64,
    /// Seconds from one launch to the next.
    intervals: Vec<f64>,
    evenness: Evenness,
}

impl<'a> Rhythm<'a> {
    fn of(stream: &'a Stream, main_loop: Span) -> Option<Self> {
        let stamps = stream.stamps_within(main_loop);
        let (first, last) = (stamps.first()?, stamps.last()?);
        if stamps.len() < FEWEST_FRAMES - 1 || last.0.seconds_since(first.0) < 0.6 * main_loop.seconds() {
            return None;
        }
        let intervals = intervals(stamps);
        Some(Self {
            stream,
            stamps,
            launches: (last.1 - first.1 + 1) as f64,
            evenness: Evenness::of(&intervals),
            intervals,
        })
    }

    fn keeps_step_with(&self, other: &Self) -> bool {
        (self.launches - other.launches).abs() <= 2.0 + 0.03 * self.launches
    }

    fn has_a_transfer_each_time(&self, all: &[Self]) -> bool {
        all.iter()
            .any(|other| !other.stream.is_kernel && (other.launches > self.launches || self.keeps_step_with(other)))
    }

    /// Whether `other` is nearly always launched equally often between two of its own launches.
    fn takes_turns_with(&self, other: &Self) -> bool {
        let launched_by = |time: Time| other.stamps.partition_point(|stamp| stamp.0 < time);
        let between: Vec<usize> =
            self.stamps.windows(2).map(|pair| launched_by(pair[1].0) - launched_by(pair[0].0)).collect();
        let usual = between[between.len() / 2];
        let alike = between.iter().filter(|&&count| count == usual).count();
        other.stream.operation != self.stream.operation && usual > 0 && alike * 10 >= between.len() * 9
    }

    fn companions(&self, all: &[Self]) -> usize {
        all.iter().filter(|other| self.keeps_step_with(other)).count()
    }
}

fn intervals(stamps: &[(Time, u64)]) -> Vec<f64> {
    stamps.windows(2).map(|pair| pair[1].0.seconds_since(pair[0].0) / (pair[1].1 - pair[0].1) as f64).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evenness {
    Uneven,
    /// Most intervals are alike, but long ones hold much of the time: bursts, or frames with stalls.
    MostlyEven,
    Even,
}

impl Evenness {
    /// Each interval is compared with its neighbours, since a slowdown does not end a pattern.
    fn of(intervals: &[f64]) -> Self {
        let (mut alike, mut alike_seconds, mut odd) = (0, 0.0, Vec::new());
        for group in intervals.chunks(9) {
            let mut sorted = group.to_vec();
            sorted.sort_by(f64::total_cmp);
            let usual = sorted[sorted.len() / 2];
            for &interval in group {
                if (0.6 * usual..=1.7 * usual).contains(&interval) {
                    (alike, alike_seconds) = (alike + 1, alike_seconds + interval);
                } else {
                    odd.push(interval);
                }
            }
        }
        // A few pauses, such as a first launch's compilation, prove nothing.
        odd.sort_by(|a, b| b.total_cmp(a));
        let odd_seconds: f64 = odd.iter().skip(2 + intervals.len() / 1000).sum();
        match (f64::from(alike) >= 0.7 * intervals.len() as f64, alike_seconds >= 1.5 * odd_seconds) {
            (true, true) => Self::Even,
            (true, false) => Self::MostlyEven,
            (false, _) => Self::Uneven,
        }
    }
}

/// The rarest steady kernel, unless it looks like an occasional extra in the frames of a more frequent one.
fn choose<'a>(all: &'a [Rhythm<'a>]) -> Option<&'a Rhythm<'a>> {
    let mut kernels: Vec<&Rhythm> = all.iter().filter(|rhythm| rhythm.stream.is_kernel).collect();
    if kernels.iter().any(|rhythm| rhythm.evenness > Evenness::Uneven) {
        kernels.retain(|rhythm| rhythm.evenness > Evenness::Uneven);
    }
    kernels.sort_by(|a, b| a.launches.total_cmp(&b.launches));
    let mut chosen = *kernels.first()?;
    for &frequent in &kernels {
        let is_a_whole_frame = frequent.evenness == Evenness::Even && frequent.has_a_transfer_each_time(all);
        let outweighs =
            frequent.launches >= 12.0 * chosen.launches || frequent.companions(all) > chosen.companions(all);
        if is_a_whole_frame && outweighs && !frequent.keeps_step_with(chosen) {
            chosen = frequent;
        }
    }
    // Of those that run once a frame, the one that runs first.
    kernels.into_iter().filter(|rhythm| rhythm.keeps_step_with(chosen)).min_by_key(|rhythm| rhythm.stream.stamps[0].0)
}

/// How many launches of the chosen kernel make a frame.
fn stride(chosen: &Rhythm, all: &[Rhythm], waits: f64) -> Option<usize> {
    let is_even_at = |stride: &usize| {
        let mut kept: Vec<(Time, u64)> = chosen.stamps.to_vec();
        kept.dedup_by_key(|stamp| (stamp.1 - chosen.stamps[0].1) / *stride as u64);
        *stride > 1 && kept.len() >= FEWEST_FRAMES && Evenness::of(&intervals(&kept)) > Evenness::Uneven
    };
    let ratio_to = |count: f64| {
        let ratio = chosen.launches / count;
        ((ratio.round() * count - chosen.launches).abs() <= 1.5 * ratio).then_some(ratio.round() as usize)
    };
    let alone = !chosen.has_a_transfer_each_time(all)
        && all.iter().all(|other| !other.stream.is_kernel || other.launches < 1.5 * chosen.launches);
    let transfers = all.iter().filter(|other| !other.stream.is_kernel && other.evenness > Evenness::Uneven);
    let by_transfers =
        transfers.filter(|_| alone).filter_map(|other| ratio_to(other.launches)).filter(is_even_at).min();
    match (chosen.evenness, by_transfers) {
        (Evenness::Even, stride) => Some(stride.filter(|&stride| stride <= 32).unwrap_or(1)),
        (_, Some(stride)) => Some(stride),
        (Evenness::MostlyEven, None) if waits >= 0.9 * chosen.launches || !alone => Some(1),
        _ => {
            let by_time = period_of_gaps(&chosen.intervals).filter(is_even_at).or(ratio_to(waits).filter(is_even_at));
            // A busy machine can scramble the times of short frames, but not the order of their commands.
            by_time.or(all.iter().any(|other| chosen.takes_turns_with(other)).then_some(1))
        }
    }
}

/// The smallest number of launches after which the long intervals repeat.
fn period_of_gaps(intervals: &[f64]) -> Option<usize> {
    let intervals = &intervals[intervals.len().saturating_sub(16 * LONGEST_STRIDE)..];
    let mut sorted = intervals.to_vec();
    sorted.sort_by(f64::total_cmp);
    let threshold = (sorted.iter().sum::<f64>() / sorted.len() as f64).min(10.0 * sorted.get(sorted.len() / 4)?);
    let is_gap = |index: usize| intervals[index] > threshold;
    (2..=LONGEST_STRIDE.min(intervals.len() / 4)).find(|period| {
        let gaps: Vec<usize> = (0..intervals.len() - period).filter(|&index| is_gap(index)).collect();
        gaps.len() >= 3 && gaps.iter().filter(|&index| is_gap(index + period)).count() * 10 >= gaps.len() * 9
    })
}

#[cfg(test)]
mod tests {
    use super::{Activity, ActivityKind, Pattern, Time, infer};

    /// Each letter launches a kernel and `r` a read; `.` is a 1 ms wait, and `_` 10 ms of host work.
    fn inferred(script: &str) -> Option<(char, u32)> {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut now, mut activities) = (0, Vec::new());
        for step in script.chars() {
            let (microseconds, kind) = match step {
                '.' => (1000, Some(ActivityKind::Host { waiting: 0.001, cpu: 0.0 })),
                '_' => (10_000, None),
                _ => (10, Some(ActivityKind::Launches { operation: step.into(), exact: true, count: 1, work: 1.0 })),
            };
            now += microseconds * random.u64(900..1100);
            activities.extend(kind.map(|kind| Activity { at: Time(now), kind }));
        }
        let Pattern { operation, launches } = infer(&activities, |operation| operation != u32::from('r'))?;
        Some((char::from_u32(operation).unwrap(), launches))
    }

    #[test]
    fn the_first_kernel_of_the_frame_is_chosen() {
        assert_eq!(inferred(&"z._ar.".repeat(50)), Some(('z', 1)));
        assert_eq!(inferred(&"a.".repeat(50)), Some(('a', 1)));
    }

    #[test]
    fn set_up_kernels_do_not_fool_it() {
        assert_eq!(inferred(&format!("s.{}{}", "_".repeat(200), "a._b.".repeat(30))), Some(('a', 1)));
        assert_eq!(inferred(&format!("{}{}", "s.______".repeat(8), "a._b.".repeat(40))), Some(('a', 1)));
        assert_eq!(inferred(&format!("{}{}", "s".repeat(5000), "a._b.".repeat(100))), Some(('a', 1)));
    }

    #[test]
    fn kernels_launched_many_times_a_frame_do_not_fool_it() {
        assert_eq!(inferred(&"bbbbbbba.r_".repeat(40)), Some(('a', 1)));
        assert_eq!(inferred(&"b.b.b.b.b.b.b.ar.".repeat(40)), Some(('a', 1)));
        assert_eq!(inferred(&format!("a{}r.", "b.c.".repeat(30)).repeat(20)), Some(('a', 1)));
    }

    #[test]
    fn a_lone_kernel_launched_in_bursts_gives_a_frame_for_each_burst() {
        assert_eq!(inferred(&"bbbbbbb._".repeat(40)), Some(('b', 7)));
        assert_eq!(inferred(&"bb._".repeat(40)), Some(('b', 2)));
        assert_eq!(inferred(&"b.b.b.b.r.".repeat(40)), Some(('b', 4)));
    }

    #[test]
    fn an_occasional_kernel_or_stall_is_not_the_frame() {
        assert_eq!(inferred(&format!("{}k", "a._br.".repeat(30)).repeat(10)), Some(('a', 1)));
        assert_eq!(inferred(&format!("{}k", "a._br.".repeat(5)).repeat(20)), Some(('a', 1)));
        assert_eq!(inferred(&format!("{}___", "a.".repeat(10)).repeat(20)), Some(('a', 1)));
    }

    #[test]
    fn a_slowdown_does_not_end_the_pattern() {
        assert_eq!(inferred(&format!("{}{}", "a._".repeat(40), "a.______".repeat(40))), Some(('a', 1)));
    }

    #[test]
    fn a_fixed_order_of_commands_is_a_pattern_however_uneven_its_times() {
        let mut random = fastrand::Rng::with_seed(3);
        let frame = |_| format!("ar.{}br.", "_".repeat(random.usize(0..4).pow(3)));
        assert_eq!(inferred(&(0..100).map(frame).collect::<String>()), Some(('a', 1)));
    }

    #[test]
    fn phases_random_launches_and_launch_loops_have_no_pattern() {
        assert_eq!(
            inferred(&"abcdefgh".chars().map(|kernel| format!("{kernel}.").repeat(20)).collect::<String>()),
            None
        );
        let mut random = fastrand::Rng::with_seed(2);
        let launch = |_| format!("{}.{}", random.char('a'..='c'), "_".repeat(random.usize(0..4).pow(3)));
        assert_eq!(inferred(&(0..300).map(launch).collect::<String>()), None);
        assert_eq!(inferred(&"a".repeat(5000)), None);
    }
}
