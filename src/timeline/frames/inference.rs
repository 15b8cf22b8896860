//! Finds the kernel whose launches mark a program's frames.

use std::collections::BTreeMap;

use super::activity::{Activity, ActivityKind};
use super::boundary::Marker;
use super::intervals::{Evenness, NEARLY_ALL, are_about_as_even, period, period_of_gaps};
use crate::model::statistics::quantile;
use crate::model::{Span, Time};

/// Set-up code repeats a kernel a few times too.
pub const FEWEST_FRAMES: usize = 6;
/// Anything faster is a launch loop, not frames.
const SHORTEST_FRAME_SECONDS: f64 = 0.000_2;
/// What ends within this share of the run's end is not set-up, and weighs this many times more as the main loop.
const END_SHARE: f64 = 0.1;
pub const RECENCY_WEIGHT: f64 = 4.0;
/// An operation recurs throughout the main loop if it spans this share of it.
const THROUGHOUT: f64 = 0.6;
/// Two operations keep step if their counts differ by a launch at each end, and this share for skipped frames.
const LAUNCHES_AT_THE_ENDS: f64 = 2.0;
const STEP_TOLERANCE: f64 = 0.03;
/// A kernel that runs once in this many frames is an occasional extra, such as a key frame's.
const OCCASIONAL: f64 = 12.0;
/// A count divides another if this many of its own launches, cut off at the ends, make up the difference.
const DIVISION_TOLERANCE: f64 = 1.5;
/// A kernel launched this many times as often as the chosen one is another step of its frame.
const MORE_OFTEN: f64 = 1.5;
/// With more even launches between them, transfers are occasional, and each launch is a frame.
const MOST_EVEN_LAUNCHES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Guess {
    pub marker: Marker,
    pub kernel: u32,
    /// Whether even times or the order of commands bear it out.
    pub is_sure: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperationRole {
    Kernel,
    /// A transfer to or from the host, as each frame's input and output are.
    HostTransfer,
    Other,
}

/// One operation's launches.
struct Launches {
    operation: u32,
    role: OperationRole,
    /// When, and how many had been launched by then.
    stamps: Vec<(Time, u64)>,
    count: u64,
}

/// `activities` are in order of time.
pub fn infer(activities: &[Activity], role: impl Fn(u32) -> OperationRole) -> Option<Guess> {
    let operations = by_operation(activities, role);
    let main_loop = main_loop(&operations)?;
    let recurring: Vec<Recurring> =
        operations.iter().filter_map(|launches| Recurring::of(launches, main_loop)).collect();
    let chosen = choose(&recurring)?;
    let waits = activities.iter().filter(|activity| {
        matches!(activity.kind, ActivityKind::Wait { .. }) && (main_loop.start..=main_loop.end).contains(&activity.at)
    });
    let first = first_in_turn(chosen, &recurring);
    let (marks, (stride, is_sure)) = match transfer_around(chosen, &recurring) {
        Some((transfer, stride)) => (transfer, (stride, true)),
        None => (first, stride(chosen, &recurring, waits.count() as f64)?),
    };
    let frame_seconds = main_loop.seconds() / marks.launches * stride as f64;
    let marker = Marker { operation: marks.of.operation, launches: stride as u32 };
    (frame_seconds >= SHORTEST_FRAME_SECONDS).then_some(Guess { marker, kernel: first.of.operation, is_sure })
}

/// Whether some operation has run lately, but too seldom yet to tell if it marks frames longer than any other's.
pub fn may_have_longer_frames(activities: &[Activity]) -> bool {
    let (Some(first), Some(last)) = (activities.first(), activities.last()) else { return false };
    let middle = first.at + last.at.since(first.at) / 2;
    // Its first and last launches may lie outside the main loop.
    by_operation(activities, |_| OperationRole::Other)
        .iter()
        .any(|launches| launches.stamps.len() < FEWEST_FRAMES + 2 && launches.span().end >= middle)
}

fn by_operation(activities: &[Activity], role: impl Fn(u32) -> OperationRole) -> Vec<Launches> {
    let mut operations = BTreeMap::new();
    for activity in activities {
        if let ActivityKind::Launches { operation, exact, count, .. } = activity.kind {
            let new = || Launches { operation, role: role(operation), stamps: Vec::new(), count: 0 };
            let launches = operations.entry(operation).or_insert_with(new);
            launches.count += u64::from(count);
            if exact && count > 0 {
                launches.stamps.push((activity.at, launches.count));
            }
        }
    }
    operations.into_values().filter(|launches| !launches.stamps.is_empty()).collect()
}

impl Launches {
    fn is_kernel(&self) -> bool {
        self.role == OperationRole::Kernel
    }

    fn span(&self) -> Span {
        Span::new(self.stamps[0].0, self.stamps[self.stamps.len() - 1].0)
    }

    fn stamps_within(&self, span: Span) -> &[(Time, u64)] {
        let stamps = &self.stamps[self.stamps.partition_point(|stamp| stamp.0 < span.start)..];
        &stamps[..stamps.partition_point(|stamp| stamp.0 <= span.end)]
    }
}

/// When the program's loop ran, as against its set-up and tear-down. `None` if it is one phase after another.
fn main_loop(operations: &[Launches]) -> Option<Span> {
    let kernels = || operations.iter().filter(|launches| launches.is_kernel());
    let whole = Span::new(kernels().map(|each| each.span().start).min()?, kernels().map(|each| each.span().end).max()?);
    let weight = |launches: &Launches| {
        let runs_to_the_end = whole.end.seconds_since(launches.span().end) <= whole.seconds() * END_SHARE;
        launches.span().seconds() * (launches.count as f64).sqrt() * if runs_to_the_end { RECENCY_WEIGHT } else { 1.0 }
    };
    let often = kernels().filter(|launches| launches.stamps.len() >= FEWEST_FRAMES);
    let span = often.max_by(|a, b| weight(a).total_cmp(&weight(b)))?.span();
    let inside: usize = kernels().map(|launches| launches.stamps_within(span).len()).sum();
    let all: usize = kernels().map(|launches| launches.stamps.len()).sum();
    (inside * 2 > all || span.seconds() * 2.0 > whole.seconds()).then_some(span)
}

/// An operation that recurs throughout the main loop.
struct Recurring<'a> {
    of: &'a Launches,
    stamps: &'a [(Time, u64)],
    launches: f64,
    /// Seconds from one launch to the next.
    intervals: Vec<f64>,
    evenness: Evenness,
}

impl<'a> Recurring<'a> {
    fn of(launches: &'a Launches, main_loop: Span) -> Option<Self> {
        let stamps = launches.stamps_within(main_loop);
        let (first, last) = (stamps.first()?, stamps.last()?);
        if stamps.len() < FEWEST_FRAMES - 1 || last.0.seconds_since(first.0) < THROUGHOUT * main_loop.seconds() {
            return None;
        }
        let intervals = intervals(stamps);
        Some(Self {
            of: launches,
            stamps,
            launches: (last.1 - first.1 + 1) as f64,
            evenness: Evenness::of(&intervals),
            intervals,
        })
    }

    fn keeps_step_with(&self, other: &Self) -> bool {
        (self.launches - other.launches).abs() <= LAUNCHES_AT_THE_ENDS + STEP_TOLERANCE * self.launches
    }

    fn has_a_transfer_each_time(&self, all: &[Self]) -> bool {
        all.iter().any(|other| !other.of.is_kernel() && (other.launches > self.launches || self.keeps_step_with(other)))
    }

    /// The number of its launches after which those of `other` nearly always fall in the same places again.
    fn takes_turns_with(&self, other: &Self) -> Option<usize> {
        let launched_by = |own: (Time, u64)| other.stamps.partition_point(|stamp| stamp.0 < own.0);
        let between: Vec<_> = self.stamps.windows(2).map(|pair| launched_by(pair[1]) - launched_by(pair[0])).collect();
        // Where launches were counted in batches, only a strict alternation can be seen.
        let is_known = |&stride: &usize| stride == 1 || self.stamps.len() as f64 == self.launches;
        period(&between, 1).filter(is_known).filter(|_| other.of.operation != self.of.operation)
    }

    fn operations_in_step(&self, all: &[Self]) -> usize {
        all.iter().filter(|other| self.keeps_step_with(other)).count()
    }
}

fn intervals(stamps: &[(Time, u64)]) -> Vec<f64> {
    stamps.windows(2).map(|pair| pair[1].0.seconds_since(pair[0].0) / (pair[1].1 - pair[0].1) as f64).collect()
}

/// The rarest steady kernel, unless it looks like an occasional extra in the frames of a more frequent one.
fn choose<'a>(all: &'a [Recurring<'a>]) -> Option<&'a Recurring<'a>> {
    let mut kernels: Vec<&Recurring> = all.iter().filter(|kernel| kernel.of.is_kernel()).collect();
    if kernels.iter().any(|kernel| kernel.evenness > Evenness::Uneven) {
        kernels.retain(|kernel| kernel.evenness > Evenness::Uneven);
    }
    kernels.sort_by(|a, b| a.launches.total_cmp(&b.launches));
    let mut chosen = *kernels.first()?;
    for &frequent in &kernels {
        let is_a_whole_frame = frequent.evenness == Evenness::Even && frequent.has_a_transfer_each_time(all);
        let outweighs = frequent.launches >= OCCASIONAL * chosen.launches
            || frequent.operations_in_step(all) > chosen.operations_in_step(all);
        if is_a_whole_frame && outweighs && !frequent.keeps_step_with(chosen) {
            chosen = frequent;
        }
    }
    // Of those that run once a frame, the one that runs first.
    kernels.into_iter().filter(|kernel| kernel.keeps_step_with(chosen)).min_by_key(|kernel| kernel.of.stamps[0].0)
}

/// A kernel that runs before the chosen one each time, and was passed over as uneven only by chance; or else that one.
fn first_in_turn<'a>(chosen: &'a Recurring<'a>, all: &'a [Recurring<'a>]) -> &'a Recurring<'a> {
    let earlier = all.iter().filter(|other| other.of.is_kernel() && other.of.stamps[0].0 < chosen.of.stamps[0].0);
    let in_turn = earlier.filter(|other| other.keeps_step_with(chosen) && chosen.takes_turns_with(other) == Some(1));
    let alike = in_turn.filter(|other| are_about_as_even(&other.intervals, &chosen.intervals));
    alike.min_by_key(|kernel| kernel.of.stamps[0].0).unwrap_or(chosen)
}

/// Where the number of the chosen kernel's launches between a frame's input and its output varies, as a solver's does:
/// the first of those transfers, and how many of it a frame has.
fn transfer_around<'a>(chosen: &Recurring, all: &'a [Recurring<'a>]) -> Option<(&'a Recurring<'a>, usize)> {
    let transfers = || all.iter().filter(|other| other.of.role == OperationRole::HostTransfer);
    let bursts = |transfer: &Recurring| {
        let launched_by = |stamp: &(Time, u64)| chosen.stamps.partition_point(|own| own.0 < stamp.0);
        let between = transfer.stamps.windows(2).map(|pair| launched_by(&pair[1]) - launched_by(&pair[0]));
        between.filter(|&launches| launches > 0).collect::<Vec<_>>()
    };
    // Launches that were counted in batches have no order.
    let is_in_order = |each: &Recurring| each.stamps.len() as f64 == each.launches;
    let is_around = |transfer: &&Recurring| is_in_order(transfer) && chosen.launches >= MORE_OFTEN * transfer.launches;
    let first =
        transfers().filter(is_around).min_by_key(|transfer| transfer.of.stamps[0].0).filter(|_| is_in_order(chosen))?;
    let sizes = bursts(first);
    let usual = quantile(sizes.iter().map(|&size| size as f64), 0.5) as usize;
    let varies = (sizes.iter().filter(|&&size| size == usual).count() as f64) < NEARLY_ALL * sizes.len() as f64;
    let is_as_often = |count: f64| (count - sizes.len() as f64).abs() <= LAUNCHES_AT_THE_ENDS + STEP_TOLERANCE * count;
    let has_an_output =
        transfers().any(|other| other.of.operation != first.of.operation && is_as_often(bursts(other).len() as f64));
    let stride = (first.launches / sizes.len() as f64).round();
    (sizes.len() >= FEWEST_FRAMES && varies && has_an_output && is_as_often(first.launches / stride))
        .then_some((first, stride as usize))
}

/// How many launches of the chosen kernel make a frame, and whether that is sure.
fn stride(chosen: &Recurring, all: &[Recurring], waits: f64) -> Option<(usize, bool)> {
    let is_even_at = |stride: &usize| {
        let mut kept: Vec<(Time, u64)> = chosen.stamps.to_vec();
        kept.dedup_by_key(|stamp| (stamp.1 - chosen.stamps[0].1) / *stride as u64);
        *stride > 1 && kept.len() >= FEWEST_FRAMES && Evenness::of(&intervals(&kept)) > Evenness::Uneven
    };
    let ratio_to = |count: f64| {
        // The loop runs from the chosen kernel's first launch to its last, so it lacks one frame's other commands.
        let ratio = chosen.launches / (count + 0.5);
        ((ratio.round() * count - chosen.launches).abs() <= DIVISION_TOLERANCE * ratio)
            .then_some(ratio.round() as usize)
    };
    let alone = !chosen.has_a_transfer_each_time(all)
        && all.iter().all(|other| !other.of.is_kernel() || other.launches < MORE_OFTEN * chosen.launches);
    let transfers = all.iter().filter(|other| !other.of.is_kernel() && other.evenness > Evenness::Uneven);
    let by_transfers =
        transfers.filter(|_| alone).filter_map(|other| ratio_to(other.launches)).filter(is_even_at).min();
    let by_order = all
        .iter()
        .filter(|other| other.of.role == OperationRole::HostTransfer)
        .filter_map(|other| chosen.takes_turns_with(other))
        .min();
    let takes_turns = || all.iter().any(|other| chosen.takes_turns_with(other) == Some(1));
    let waits_for_its_only_kernel =
        all.iter().filter(|other| other.of.is_kernel()).count() == 1 && chosen.launches < MORE_OFTEN * waits;
    match (chosen.evenness, by_transfers) {
        (Evenness::Even, stride) => Some((stride.filter(|&stride| stride <= MOST_EVEN_LAUNCHES).unwrap_or(1), true)),
        (_, Some(stride)) => Some((stride, true)),
        // A busy machine can scramble the times of frames, but not the order of their commands.
        _ if by_order.is_some() => by_order.map(|stride| (stride, true)),
        (Evenness::MostlyEven, None) if waits >= NEARLY_ALL * chosen.launches || !alone => Some((1, takes_turns())),
        _ => match period_of_gaps(&chosen.intervals).filter(is_even_at) {
            Some(stride) => Some((stride, true)),
            None => {
                let each_launch = || (takes_turns() || waits_for_its_only_kernel).then_some(1);
                ratio_to(waits).filter(is_even_at).or_else(each_launch).map(|stride| (stride, false))
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use super::{Activity, ActivityKind, Marker, OperationRole, Time, infer};

    /// Each letter launches a kernel, `r` a read, `w` a write and `f` a fill; `.` is a 1 ms wait, and `_` 10 ms of host work.
    fn inferred(script: &str) -> Option<(char, u32)> {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut now, mut activities) = (0, Vec::new());
        for step in script.chars() {
            let (microseconds, kind) = match step {
                '.' => (1000, Some(ActivityKind::Wait { seconds: 0.001 })),
                '_' => (10_000, None),
                _ => (10, Some(ActivityKind::Launches { operation: step.into(), exact: true, count: 1, work: 1.0 })),
            };
            now += microseconds * random.u64(900..1100);
            activities.extend(kind.map(|kind| Activity { at: Time(now), kind }));
        }
        let Marker { operation, launches } = infer(&activities, |operation| match operation as u8 {
            b'r' | b'w' => OperationRole::HostTransfer,
            b'f' => OperationRole::Other,
            _ => OperationRole::Kernel,
        })?
        .marker;
        Some((char::from_u32(operation).unwrap(), launches))
    }

    #[test]
    fn the_first_kernel_of_the_frame_is_chosen() {
        assert_eq!(inferred(&"z._ar.".repeat(50)), Some(('z', 1)));
        assert_eq!(inferred(&"a.".repeat(50)), Some(('a', 1)));
    }

    #[test]
    fn a_busy_machine_does_not_move_the_start_of_the_frame() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut delay = || "_".repeat(random.usize(0..3));
            let script: String = (0..50).map(|_| format!("wa.r{}wb.r{}", delay(), delay())).collect();
            assert_eq!(inferred(&script), Some(('a', 1)), "seed {seed}");
        }
    }

    #[test]
    fn a_kernel_that_keeps_time_is_preferred_to_an_earlier_one_that_does_not() {
        let mut random = fastrand::Rng::with_seed(4);
        let frame = |_| {
            let before = 9 * random.usize(0..2);
            format!("{}a.{}b.r", "_".repeat(before), "_".repeat(10 - before))
        };
        assert_eq!(inferred(&(0..100).map(frame).collect::<String>()), Some(('b', 1)));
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
    fn a_frame_whose_launches_vary_in_number_is_marked_by_its_input() {
        let frames = |launches: usize| format!("w{}r._", "a".repeat(launches)).repeat(20);
        assert_eq!(inferred(&[10, 20].map(frames).concat()), Some(('w', 1)));
        assert_eq!(inferred(&(8..14).map(frames).collect::<String>().replace('w', "ww")), Some(('w', 2)));
        assert_eq!(inferred(&frames(10)), Some(('a', 10)));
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
        let lone = |_| format!("a.{}", "_".repeat(random.usize(0..4).pow(3)));
        assert_eq!(inferred(&format!("{}.{}", "a".repeat(20), (0..100).map(lone).collect::<String>())), Some(('a', 1)));
        let planes = |_| format!("rrr.fafafa.{}", "_".repeat(random.usize(0..4).pow(3)));
        assert_eq!(inferred(&(0..100).map(planes).collect::<String>()), Some(('a', 3)));
        assert_eq!(inferred(&format!("r.{}r._", "a".repeat(18)).repeat(40)), Some(('a', 18)));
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
