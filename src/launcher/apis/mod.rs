//! How the probe reaches the programs of each API.

mod api;
mod cuda;
mod opencl;
mod vulkan;

pub use api::{Api, PROBE};
pub use cuda::{RANGES, cuda_driver};

/// The variable whose files every child loads, whatever it is built for.
pub const PRELOAD: &str = "LD_PRELOAD";

pub static ALL: [&Api; 3] = [&opencl::API, &cuda::API, &vulkan::API];
