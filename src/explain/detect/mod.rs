//! What changed, and when: from durations alone.

pub mod changes;
pub mod points;
mod ramp;
pub mod rises;
pub mod spikes;
