//! How the probe reaches the programs of each API.

mod api;
mod opencl;

pub use api::{Api, PROBE};

pub static ALL: [&Api; 1] = [&opencl::API];
