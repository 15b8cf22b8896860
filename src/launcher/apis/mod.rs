//! How the probe reaches the programs of each API.

mod api;
mod opencl;

pub use api::{Api, PROBE};

/// The variable whose files every child loads, whatever it is built for.
pub const PRELOAD: &str = "LD_PRELOAD";

pub static ALL: [&Api; 1] = [&opencl::API];
