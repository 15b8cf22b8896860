//! What each cause adds to a running program's frames now.

use std::collections::BTreeMap;

use super::statistics::weighted_mean;
use super::{Cause, Shape, Slowdown, slowdowns};
use crate::timeline::{Join, Program};

/// Few, since every running program is searched every few seconds.
const BLOCKS: usize = 1024;
/// Enough for a steady mean of the frame time now.
const RECENT_FRAMES: usize = 100;
/// A slowdown in the oldest of this many parts of the history has too few frames before it to be found for sure.
const HISTORY_PARTS: u32 = 5;

/// Remembers slowdowns that began longer ago than the live history reaches.
#[derive(Clone, Debug, Default)]
pub struct OngoingSlowdowns {
    slowdowns: Vec<Slowdown>,
}

impl OngoingSlowdowns {
    pub fn update(&mut self, join: &Join, program: &Program) {
        let Some(span) = program.span().filter(|_| !program.frames().is_empty()) else { return self.slowdowns.clear() };
        let recent = program.frames().iter().rev().take(RECENT_FRAMES);
        let now = weighted_mean(recent.map(|frame| (frame.duration(), frame.count.into()))).unwrap_or(0.0);
        let mut found = slowdowns::find(join, program, BLOCKS);
        found.retain(|slowdown| slowdown.ongoing && slowdown.kernel.is_none());
        // Once the frames before it have been dropped, a slowdown stands for as long as frames stay slow.
        let fading = span.start + span.end.since(span.start) / HISTORY_PARTS;
        self.slowdowns.retain(|known| {
            let found_again = found.iter().any(|new| new.causes[0].cause == known.causes[0].cause && new.at <= fading);
            known.shape != Shape::Spikes
                && known.at <= fading
                && !found_again
                && now >= known.before_seconds + known.added_seconds() / 2.0
        });
        self.slowdowns.append(&mut found);
    }

    /// Every cause, at zero if it adds nothing.
    pub fn seconds_by_cause(&self) -> BTreeMap<Cause, f64> {
        let mut seconds: BTreeMap<Cause, f64> = Cause::all().map(|cause| (cause, 0.0)).collect();
        for slowdown in &self.slowdowns {
            // Spikes are spread over the frames between them.
            let frames = (slowdown.last_frame.saturating_sub(slowdown.first_frame) + 1) as f64;
            let share = if slowdown.shape == Shape::Spikes { slowdown.occurrences as f64 / frames } else { 1.0 };
            slowdown
                .causes
                .iter()
                .for_each(|finding| *seconds.entry(finding.cause).or_default() += finding.seconds * share);
        }
        seconds
    }
}
