//! When a program's troubles began: its slowdowns, and the hitches that are bad enough to look back at.

use serde::{Deserialize, Serialize};

use super::{hitches, slowdowns};
use crate::model::Time;
use crate::timeline::{Join, Program};

/// Few, since every running program is searched again and again.
const BLOCKS: usize = 1024;
/// A bad hitch is both: a stall that anyone notices, and more than a slow program's jitter.
const BAD_EXCESS_SECONDS: f64 = 0.1;
const BAD_FACTOR: f64 = 3.0;

pub fn is_bad_hitch(seconds: f64, usual: f64) -> bool {
    seconds >= (BAD_FACTOR * usual).max(usual + BAD_EXCESS_SECONDS)
}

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
    let frames = program.frames();
    let long = hitches::find(program, frames.partition_point(|frame| frame.span.start <= after)..frames.len());
    let bad = long.iter().filter(|long| is_bad_hitch(long.seconds, long.usual));
    let bad = bad.map(|long| Onset { at: frames[long.index].span.start, trouble: Trouble::Hitch });
    let slowdowns = slowdowns::find(join, program, BLOCKS).into_iter().filter(|slowdown| slowdown.at > after);
    let mut all: Vec<_> =
        slowdowns.map(|slowdown| Onset { at: slowdown.at, trouble: Trouble::Slowdown }).chain(bad).collect();
    all.sort_by_key(|onset| onset.at);
    all
}
