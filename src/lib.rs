//! Accelerator load, clocks, thermal state and OpenCL kernel latency on one clock.

pub mod hardware;
pub mod metrics;
pub mod units;
