//! A program's records while they wait to be cut into frames.

use crate::model::Time;

#[derive(Clone, Copy, Debug)]
pub struct Activity {
    pub at: Time,
    pub kind: ActivityKind,
}

/// `operation` indexes the program's operations; times are in seconds.
#[derive(Clone, Copy, Debug)]
pub enum ActivityKind {
    Wait {
        seconds: f32,
    },
    /// `submitters` is the part of the threads that launch kernels, where the probe tells it.
    /// Both are spread `over` the time that follows.
    Cpu {
        seconds: f32,
        submitters: Option<f32>,
        over: f32,
    },
    Compilation {
        seconds: f32,
    },
    RunQueue {
        seconds: f32,
    },
    /// By its CPU quota, somewhere in the `over` seconds that follow.
    Paused {
        seconds: f32,
        over: f32,
    },
    Mark,
    Present {
        vsync: bool,
    },
    Launches {
        operation: u32,
        exact: bool,
        count: u32,
        work: f32,
    },
    Timing {
        operation: u32,
        weight: f32,
        running: f32,
        queued: f32,
    },
}

impl Activity {
    /// At one instant, a wait ends the old frame before a mark or a launch begins the new one.
    pub fn order(&self) -> (Time, u8) {
        let rank = match self.kind {
            ActivityKind::Wait { .. }
            | ActivityKind::Cpu { .. }
            | ActivityKind::Compilation { .. }
            | ActivityKind::RunQueue { .. }
            | ActivityKind::Paused { .. } => 0,
            ActivityKind::Mark | ActivityKind::Present { .. } => 1,
            ActivityKind::Launches { .. } => 2,
            ActivityKind::Timing { .. } => 3,
        };
        (self.at, rank)
    }
}
