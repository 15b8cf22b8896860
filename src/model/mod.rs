//! The plain data that every other part speaks. It imports none of them.

mod event;
mod governor;
mod owner;
pub mod quantities;
mod reading;
pub mod statistics;
mod throttle;
mod time;
pub mod units;

pub use event::{BusyThread, Event, EventSink, FrameLog, Input, ProgramId, ThreadUsage};
pub use governor::Slows;
pub use owner::{AppId, NO_OWNER, Owner, Selector};
pub use reading::{Definition, Key, Kind, Quantity, Reading, Readings, Sample, Signal};
pub use throttle::{SYSTEM, ThrottleReason, quota_component};
pub use time::{Span, Time, Timed, WallClock, nanoseconds, thread_cpu_time, within};
