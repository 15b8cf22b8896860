//! Temperatures, and what the kernel does about them.

mod coolers;
pub mod hwmon;
mod sensor;
mod tcc;
pub mod zones;

pub use sensor::{Sensor, Trip, TripKind};
pub use tcc::PackageSensor;
