//! Temperatures, and what the kernel does about them.

mod coolers;
pub mod hwmon;
mod sensor;
pub mod zones;

pub use sensor::{Sensor, Trip, TripKind};
