//! When a program's troubles began: its slowdowns, and the hitches that are bad enough to look back at.

use serde::{Deserialize, Serialize};

use super::hitches::{self, LongFrame};
use super::{Hitch, slowdowns};
use crate::model::Time;
use crate::timeline::{Join, Program};

/// Few, since every running program is searched again and again.
const BLOCKS: usize = 1024;
/// A bad hitch is both: a stall that anyone notices, and more than a slow program's jitter.
const BAD_EXCESS_SECONDS: f64 = 0.1;
const BAD_FACTOR: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub struct Onset {
    /// On the program's own clock.
    pub at: Time,
    pub trouble: Trouble,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    Slowdown,
    Hitch,
}

/// Those later than `after`, in order.
pub fn onsets(join: &Join, program: &Program, after: Time) -> Vec<Onset> {
    let onset = |long: LongFrame| Onset { at: program.frames()[long.index].span.start, trouble: Trouble::Hitch };
    let bad = bad_hitches(program, after).map(onset);
    let slowdowns = slowdowns::find(join, program, BLOCKS).into_iter().filter(|slowdown| slowdown.at > after);
    let mut all: Vec<_> =
        slowdowns.map(|slowdown| Onset { at: slowdown.at, trouble: Trouble::Slowdown }).chain(bad).collect();
    all.sort_by_key(|onset| onset.at);
    all
}

/// Of those later than `after`. A report may not list it, among longer ones that came before.
pub fn longest_bad_hitch(join: &Join, program: &Program, after: Time) -> Option<Hitch> {
    let longest = bad_hitches(program, after).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
    hitches::explain(join, program, longest.as_slice()).pop()
}

fn bad_hitches(program: &Program, after: Time) -> impl Iterator<Item = LongFrame> {
    let frames = program.frames();
    let long = hitches::find(program, frames.partition_point(|frame| frame.span.start <= after)..frames.len());
    long.into_iter().filter(|long| long.seconds >= (BAD_FACTOR * long.usual).max(long.usual + BAD_EXCESS_SECONDS))
}
