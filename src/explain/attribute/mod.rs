//! Why.

pub mod comparison;
mod cpu;
pub mod device;
mod host;
pub mod phases;
pub mod side;
