//! A program's loop over the whole of a run, in which its kernels may change names as their shapes change.

use std::collections::BTreeMap;

use super::activity::{Activity, ActivityKind};
use super::boundary::Marker;
use super::inference::{self, FEWEST_FRAMES, Guess, OperationRole};
use crate::model::Time;
use crate::model::statistics::quantile;

const MOST_NAMES: usize = 16;
/// The longest gaps are searched for the loop under other names.
const GAPS_SEARCHED: usize = 4;
/// Other shapes change the numbers in names and swap a few kernels, and leave the transfers as they were.
const LEAST_KERNELS_ALIKE: f64 = 0.6;
const SAME_TRANSFERS: f64 = 1.1;
/// Of the launches that it would take to mark all frames: fewer are a warm-up's, and this near to all are all.
const STRAY_SHARE: f64 = 0.1;
/// With more of a loop's launches in gaps between its frames, those are not all of the loop.
const MOST_IN_GAPS: f64 = 0.25;

#[derive(Clone, Debug)]
pub struct Pattern {
    /// One for each set of names.
    pub markers: Vec<Marker>,
    /// The first marker's kernel, or the one that follows it if it is a transfer.
    pub kernel: u32,
    pub is_sure: bool,
    commands: Commands,
}

/// In a frame.
#[derive(Clone, Debug)]
struct Commands {
    /// By their names without numbers.
    kernels: BTreeMap<String, f64>,
    host_transfers: f64,
}

/// What an operation is, and its name.
type Describe<'a> = &'a dyn Fn(u32) -> (OperationRole, &'a str);

impl Pattern {
    /// `activities` are in order of time.
    pub fn infer(activities: &[Activity], describe: Describe) -> Option<Self> {
        let starting_from =
            |part| Some(Self::extend(inference::infer(part, |operation| describe(operation).0)?, activities, describe));
        // Under several names, no kernel recurs through enough of the run, but one does through its end.
        let end = &activities[activities.len() * 3 / 4..];
        starting_from(activities).or_else(|| starting_from(end).filter(|pattern| pattern.markers.len() > 1))
    }

    /// Whether `self` is the `earlier` loop under other names.
    pub fn goes_on_from(&self, earlier: &Self) -> bool {
        self.commands.are_like(&earlier.commands)
    }

    fn extend(Guess { marker, kernel, is_sure }: Guess, activities: &[Activity], describe: Describe) -> Self {
        let mut markers = vec![marker];
        let mut cut = Cut::new(activities, &markers);
        let commands = cut.commands(describe);
        for _ in 1..MOST_NAMES {
            let renamed = |gap: &&[Activity]| {
                let new = inference::infer(gap, |operation| describe(operation).0)?.marker;
                let is_new = markers.iter().all(|known| known.operation != new.operation);
                (is_new && Cut::new(gap, &[new]).commands(describe).are_like(&commands)).then_some(new)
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
        Self { markers, kernel, is_sure: is_sure && cut.share_between_frames <= MOST_IN_GAPS, commands }
    }
}

impl Commands {
    fn are_like(&self, other: &Self) -> bool {
        let alike = self.kernels.iter().filter_map(|(name, own)| Some(own.min(*other.kernels.get(name)?))).sum::<f64>();
        let [own, others] = [self, other].map(|each| each.kernels.values().sum::<f64>());
        let transfers = [self.host_transfers, other.host_transfers];
        alike >= LEAST_KERNELS_ALIKE * own.max(others)
            && transfers[0].max(transfers[1]) < SAME_TRANSFERS * transfers[0].min(transfers[1])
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

    fn commands(&self, describe: Describe) -> Commands {
        let mut by_operation = BTreeMap::<u32, f64>::new();
        for activity in self.frames.iter().copied().flatten() {
            if let ActivityKind::Launches { operation, count, .. } = activity.kind {
                *by_operation.entry(operation).or_default() += f64::from(count) / self.count.max(1.0);
            }
        }
        let mut commands = Commands { kernels: BTreeMap::new(), host_transfers: 0.0 };
        for (operation, launches) in by_operation {
            match describe(operation) {
                (OperationRole::Kernel, name) => {
                    *commands.kernels.entry(name.replace(|letter: char| !letter.is_alphabetic(), "")).or_default() +=
                        launches;
                }
                (OperationRole::HostTransfer, _) => commands.host_transfers += launches,
                (OperationRole::Other, _) => {}
            }
        }
        commands
    }
}

fn launches(activities: &[Activity], counts: impl Fn(u32) -> bool) -> f64 {
    let count = |activity: &Activity| match activity.kind {
        ActivityKind::Launches { operation, count, .. } if counts(operation) => f64::from(count),
        _ => 0.0,
    };
    activities.iter().map(count).sum()
}
