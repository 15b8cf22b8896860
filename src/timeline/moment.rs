//! A program's records while they wait to be cut into frames.

use crate::units::Time;

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub at: Time,
    pub what: What,
}

/// `operation` indexes the program's operations; times are in seconds.
#[derive(Clone, Copy, Debug)]
pub enum What {
    Host { waiting: f32, cpu: f32 },
    Mark,
    Launches { operation: u32, exact: bool, count: u32, work: f32 },
    Timing { operation: u32, weight: f32, running: f32, queued: f32 },
}

impl Moment {
    /// At one instant, a wait ends the old frame before a mark or a launch begins the new one.
    pub fn order(&self) -> (Time, u8) {
        let rank = match self.what {
            What::Host { .. } => 0,
            What::Mark => 1,
            What::Launches { .. } => 2,
            What::Timing { .. } => 3,
        };
        (self.at, rank)
    }
}
