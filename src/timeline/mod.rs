//! Hardware readings and programs' events on one clock.
//!
//! Nothing here reads a clock or a file, so a live run, a recording and a simulation take one path.

mod cores;
mod current;
mod devices;
mod episodes;
mod folder;
mod frame;
mod framing;
pub mod histogram;
mod history;
mod join;
mod layout;
mod moment;
mod overlap;
mod pattern;
mod program;
mod span;
mod store;
mod totals;
mod track;

pub use cores::{Core, SYSTEM};
pub use current::Current;
pub use devices::OPENCL;
pub use episodes::Throttle;
pub use folder::Operation;
pub use frame::{Frame, FrameSource, Phase, Spent, Usage};
pub use histogram::Histogram;
pub use history::{History, SIMULATION};
pub use join::Join;
pub use program::Program;
pub use span::{Span, Timed, within};
pub use store::{Input, Timeline};
pub use totals::{App, Counts, FrameTotals, OVERFLOW, OperationName, Series, Stats, Totals};
pub use track::Track;
