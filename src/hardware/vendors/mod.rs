//! The drivers for vendors' hardware, one a file. Their parsers are public so that they can be fuzzed.

pub mod adreno;
pub mod amdgpu;
pub mod android;
pub mod fdinfo;
pub mod fpga;
pub mod intel_gpu;
pub mod intel_npu;
pub mod jetson;
pub mod mali;
pub mod raspberry_pi;
pub mod rockchip_npu;
pub mod ti;
pub mod v3d;
pub mod xdna;

mod drm;
mod soc;

pub use soc::{parse_per_mille, parse_percent};
