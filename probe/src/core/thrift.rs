//! Spends less than the budgets allow, and far less for an API whose programs are often bound by their launches.
//!
//! Every nanosecond that such a program's launch takes is added to its frame, and its kernels' times explain little.
//! Once it waits for its device, they do, and cost it next to nothing.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::clock::MICROSECOND;

/// With any other API. A timing costs its driver up to 10 µs, so that a whole share would take 0.5 % of the time.
const USUAL_TIMINGS: Part = Part { if_unsampled: 1.0, if_rare: 2.0 / 3.0, if_frequent: 2.0 / 3.0 };
/// A program that waits for less of its time is bound by the host.
const LEAST_WAITING: f64 = 0.2;
/// Its commands are timed in proportion to their length, up to this.
const LONG_COMMAND: u64 = 200 * MICROSECOND;
const LEAST_PART: f64 = 1.0 / 24.0;
/// In any program, the timing of a shorter one is mostly its own error.
const SHORT_COMMAND: u64 = 20 * MICROSECOND;
const SHORT_COMMANDS_PART: f64 = 1.0 / 8.0;
/// Frames are found from the stamps of a few rare operations.
const STAMPS_A_SECOND: f64 = 4000.0;
const FREQUENT_STAMPS_PART: f64 = 1.0 / 8.0;

static IS_ON: AtomicBool = AtomicBool::new(false);

/// How much of its share of a scarce budget an operation takes, by whether it is among the rarest.
#[derive(Clone, Copy)]
pub struct Part {
    /// Its share is enough for every launch.
    pub if_unsampled: f64,
    pub if_rare: f64,
    pub if_frequent: f64,
}

impl Part {
    pub const ALL: Self = Self { if_unsampled: 1.0, if_rare: 1.0, if_frequent: 1.0 };
}

pub fn turn_on() {
    IS_ON.store(true, Relaxed);
}

/// Fewer stamps a second, and each operation's part. `waiting` is the program's share of time spent so.
pub fn stamps(waiting: f64) -> (f64, Part) {
    let fewer = (STAMPS_A_SECOND, Part { if_frequent: FREQUENT_STAMPS_PART, ..Part::ALL });
    if IS_ON.load(Relaxed) && waiting < LEAST_WAITING { fewer } else { (f64::INFINITY, Part::ALL) }
}

/// For a command that usually lasts `duration`.
pub fn part_of_timings(waiting: f64, duration: u64) -> Part {
    let part = match IS_ON.load(Relaxed) {
        true if waiting < LEAST_WAITING => (duration as f64 / LONG_COMMAND as f64).clamp(LEAST_PART, 1.0),
        true if duration < SHORT_COMMAND => SHORT_COMMANDS_PART,
        true => 1.0,
        false => return USUAL_TIMINGS,
    };
    Part { if_unsampled: part, if_rare: part, if_frequent: part }
}
