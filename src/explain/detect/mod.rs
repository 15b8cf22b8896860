//! What changed, and when: from durations alone.

mod changes;
pub mod onset;
pub mod points;
mod ramp;
pub mod rises;
pub mod spikes;
