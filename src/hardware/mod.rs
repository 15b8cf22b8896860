//! Turns what drivers offer into typed readings. Nothing here knows a metric's name.

pub mod quantities;
mod reading;
mod throttle;

pub use reading::{Definition, Key, Kind, Quantity, Reading, Readings, Sample, Signal};
pub use throttle::ThrottleReason;
