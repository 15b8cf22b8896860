//! Pure functions from a timeline to slowdowns and their causes.

mod attribution;
mod cause;
mod changes;
mod comparison;
mod cpu;
mod device;
mod host;
mod kernels;
mod model;
mod ramp;
mod rises;
mod series;
mod side;
mod slowdowns;
mod spikes;
mod standing;
mod statistics;
mod summary;
mod throttles;
pub mod words;

pub use cause::Cause;
pub use model::{
    Finding, FrameSummary, KernelSummary, Report, Shape, Slowdown, Spread, SpreadPlace, ThrottleSummary,
    TransferSummary,
};
pub use standing::Standing;
pub use summary::Subject;
pub mod tops;
