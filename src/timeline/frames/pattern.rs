//! A program's loop over the whole of a run, in which its kernels may change names as their shapes change.

use super::activity::{Activity, ActivityKind};
use super::boundary::Marker;
use super::inference::{self, FEWEST_FRAMES, Guess, OperationRole};
use crate::model::Time;
use crate::model::statistics::quantile;

const MOST_NAMES: usize = 16;
/// The longest gaps are searched for the loop under other names.
const GAPS_SEARCHED: usize = 4;
/// Other shapes split a kernel or fuse two, and leave the transfers as they were.
const SAME_KERNELS: f64 = 1.34;
const SAME_TRANSFERS: f64 = 1.1;
/// Of the launches that it would take to mark all frames: fewer are a warm-up's, and this near to all are all.
const STRAY_SHARE: f64 = 0.1;
/// With more of a loop's launches in gaps between its frames, those are not all of the loop.
const MOST_IN_GAPS: f64 = 0.25;

#[derive(Clone, Debug)]
pub struct Pattern {
    /// One for each set of names.
    pub markers: Vec<Marker>,
    pub is_sure: bool,
    commands: Commands,
}

/// In a frame.
#[derive(Clone, Copy, Debug)]
struct Commands {
    kernels: f64,
    host_transfers: f64,
}

type Role<'a> = &'a dyn Fn(u32) -> OperationRole;

impl Pattern {
    /// `activities` are in order of time.
    pub fn infer(activities: &[Activity], role: Role) -> Option<Self> {
        let starting_from = |part| Some(Self::extend(inference::infer(part, role)?, activities, role));
        // Under several names, no kernel recurs through enough of the run, but one does through its end.
        let end = &activities[activities.len() * 3 / 4..];
        starting_from(activities).or_else(|| starting_from(end).filter(|pattern| pattern.markers.len() > 1))
    }

    /// Whether `self` is the `earlier` loop under other names.
    pub fn goes_on_from(&self, earlier: &Self) -> bool {
        self.commands.are_like(earlier.commands)
    }

    fn extend(Guess { marker, is_sure }: Guess, activities: &[Activity], role: Role) -> Self {
        let mut markers = vec![marker];
        let mut cut = Cut::new(activities, &markers);
        let commands = cut.commands(role);
        for _ in 1..MOST_NAMES {
            let renamed = |gap: &&[Activity]| {
                let new = inference::infer(gap, role)?.marker;
                let is_new = markers.iter().all(|known| known.operation != new.operation);
                (is_new && Cut::new(gap, &[new]).commands(role).are_like(commands)).then_some(new)
            };
            let Some(new) = cut.gaps.iter().take(GAPS_SEARCHED).find_map(renamed) else { break };
            match cut.launches_a_frame(|operation| operation == new.operation) / f64::from(new.launches) {
                share if share <= STRAY_SHARE => markers.push(new),
                // It has kept its name all along.
                share if (share - 1.0).abs() <= STRAY_SHARE => markers = vec![new],
                _ => break,
            }
            cut = Cut::new(activities, &markers);
        }
        Self { markers, is_sure: is_sure && cut.share_between_frames <= MOST_IN_GAPS, commands }
    }
}

impl Commands {
    fn are_like(self, other: Self) -> bool {
        let is_within = |factor: f64, a: f64, b: f64| a.max(b) < factor * a.min(b);
        is_within(SAME_KERNELS, self.kernels, other.kernels)
            && is_within(SAME_TRANSFERS, self.host_transfers, other.host_transfers)
    }
}

/// A run in frames, and in gaps: what lies before and after them, and what is too long and full to be one.
struct Cut<'a> {
    frames: Vec<&'a [Activity]>,
    /// How many frames those are; launches that were counted together may be those of several.
    count: f64,
    /// The longest first.
    gaps: Vec<&'a [Activity]>,
    /// Of the launches from the first frame to the last.
    share_between_frames: f64,
}

impl<'a> Cut<'a> {
    fn new(activities: &'a [Activity], markers: &[Marker]) -> Self {
        let (mut starts, mut launched) = (Vec::<(usize, f64)>::new(), 1.0);
        for (index, activity) in activities.iter().enumerate() {
            if let ActivityKind::Launches { operation, exact, count, .. } = activity.kind
                && let Some(marker) = markers.iter().find(|marker| marker.operation == operation)
            {
                let one = 1.0 / f64::from(marker.launches);
                launched += f64::from(count) * one;
                if exact && launched > 1.0 - one / 2.0 {
                    starts.push((index, std::mem::take(&mut launched).round()));
                }
            }
        }
        let pieces = || starts.windows(2).map(|pair| (&activities[pair[0].0..pair[1].0], pair[1].1));
        let seconds = |piece: &[Activity]| {
            let at = |activity: Option<&Activity>| activity.map_or(Time(0), |activity| activity.at);
            at(piece.last()).seconds_since(at(piece.first()))
        };
        let all_launches = |piece: &[Activity]| launches(piece, |_| true);
        let [usual_seconds, usual_launches] = [&seconds as &dyn Fn(_) -> _, &all_launches]
            .map(|size| quantile(pieces().map(|(piece, count)| size(piece) / count), 0.5));
        let is_a_gap = |&(piece, count): &(&[Activity], f64)| {
            let frames = FEWEST_FRAMES as f64 * count;
            seconds(piece) >= frames * usual_seconds && all_launches(piece) >= frames * usual_launches
        };
        let (gaps, frames): (Vec<_>, Vec<_>) = pieces().partition(is_a_gap);
        let [in_gaps, in_frames] =
            [&gaps, &frames].map(|some| some.iter().map(|(piece, _)| all_launches(piece)).sum::<f64>());
        let (first, last) = (starts.first().map_or(0, |start| start.0), starts.last().map_or(0, |start| start.0));
        let ends = [&activities[..first], &activities[last..]];
        let mut gaps: Vec<_> = gaps.into_iter().map(|(piece, _)| piece).chain(ends).collect();
        gaps.sort_by_key(|gap| std::cmp::Reverse(gap.len()));
        Self {
            count: frames.iter().map(|(_, count)| count).sum(),
            frames: frames.into_iter().map(|(piece, _)| piece).collect(),
            gaps,
            share_between_frames: in_gaps / (in_gaps + in_frames).max(1.0),
        }
    }

    fn launches_a_frame(&self, counts: impl Fn(u32) -> bool) -> f64 {
        self.frames.iter().map(|frame| launches(frame, &counts)).sum::<f64>() / self.count.max(1.0)
    }

    fn commands(&self, role: Role) -> Commands {
        let of = |wanted| self.launches_a_frame(|operation| role(operation) == wanted);
        Commands { kernels: of(OperationRole::Kernel), host_transfers: of(OperationRole::HostTransfer) }
    }
}

fn launches(activities: &[Activity], counts: impl Fn(u32) -> bool) -> f64 {
    let count = |activity: &Activity| match activity.kind {
        ActivityKind::Launches { operation, count, .. } if counts(operation) => f64::from(count),
        _ => 0.0,
    };
    activities.iter().map(count).sum()
}
