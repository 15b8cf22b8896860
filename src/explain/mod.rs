//! Pure functions from a timeline to slowdowns and their causes. All of it is data: the words are in `crate::report`.

mod activity;
mod attribute;
mod cause;
pub mod compare;
mod detect;
mod evidence;
mod hardware;
mod hitches;
mod kernels;
mod ongoing;
mod onsets;
mod report;
mod significance;
mod slowdowns;
mod subject;
mod throttles;

pub use activity::{Activity, ActivityLimit};
pub use cause::Cause;
pub use evidence::{Busy, ClockFall, Component, CoreSpeed, Evidence, Missing, Part, SensorPeak, Shift};
pub use ongoing::{OngoingSlowdowns, SlowedBy};
pub use onsets::{Onset, Trouble, longest_bad_hitch, onsets};
pub use report::{
    Bound, Finding, FrameSummary, Hitch, KernelSummary, Measure, Note, OldSlowdown, Report, Shape, Slowdown, Spread,
    SpreadPlace, ThrottleSummary, ThrottledClock, TransferSummary,
};
pub use subject::Subject;
