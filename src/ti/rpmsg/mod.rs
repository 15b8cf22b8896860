//! Asks a core's firmware for its statistics.

pub mod client;
pub mod endpoint;
pub mod protocol;
pub mod statistics;
