//! Turns what drivers offer into typed readings. Nothing here knows a metric's name.

mod clock;
mod collector;
mod cooling;
mod counter;
mod driver;
pub mod fixture;
pub mod formats;
mod host;
pub mod inspection;
mod registry;
mod sampler;
mod settings;
mod sleep;
mod throttle;
pub mod vendors;

// Drivers.
mod cpu;
mod devfreq;
mod nvml;
mod thermal;

pub use clock::{Clock, ClockState};
pub use collector::Stepper;
pub use cooling::Cooling;
pub use counter::{Counter, Engine, Stopwatch};
pub use devfreq::{Devfreq, parse_load as parse_devfreq_load};
pub use driver::{Driver, Source, Sources, sources};
pub use host::{Access, AccessKind, Advice, Attribute, Host, Journal, Node};
pub use nvml::NvmlRelease;
pub use registry::DRIVERS;
pub use sampler::Sampler;
pub use settings::HardwareSettings;
pub use sleep::{SleepGuard, SleepState};
pub use thermal::{Sensor, Trip, TripKind};
pub use throttle::{ThrottleState, Throttles};
