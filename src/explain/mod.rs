//! Pure functions from a timeline to slowdowns and their causes.

mod attribute;
mod cause;
mod detect;
mod kernels;
mod model;
mod slowdowns;
mod standing;
mod statistics;
mod summary;
mod throttles;

pub use cause::Cause;
pub use model::{
    Finding, FrameSummary, KernelSummary, Report, Shape, Slowdown, Spread, SpreadPlace, ThrottleSummary,
    TransferSummary,
};
pub use standing::Standing;
pub use summary::Subject;
