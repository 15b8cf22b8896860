//! Hardware readings and programs' events on one clock.
//!
//! Nothing here reads a clock or a file, so a live run, a recording and a simulation take one path.

mod command;
mod devices;
mod exported;
mod frames;
mod hardware;
pub mod histogram;
mod join;
mod operation;
mod program;
mod ranges;
mod store;
mod thinning;
mod totals;

pub use command::{Command, CommandSink};
pub use frames::{
    Frame, FrameSource, Nesting, Operation, Pace, Phase, Spent, Usage, frame_kernels, has_irregular_gaps,
};
pub use hardware::{Core, Current, History, SIMULATION, Throttle, Track};
pub use histogram::Histogram;
pub use join::Join;
pub use operation::{Method, OVERFLOW, OperationName, OperationTotals, Stats};
pub use program::Program;
pub use store::{ADVANCE_PERIOD, RECENT, Retention, Timeline, WHOLE_RUN};
pub use totals::{App, Counts, Durations, FrameTotals, Totals};
