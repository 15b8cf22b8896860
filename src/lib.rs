//! Accelerator load, clocks, thermal state and OpenCL kernel latency on one clock.
//!
//! This library is not published. It exists for the project's own tests and benchmarks, and any item may move.
#![doc(hidden)]

mod allocator;
mod app_name;
pub mod canary;
pub mod cli;
mod descriptors;
pub mod doctor;
pub mod explain;
pub mod exporter;
pub mod hardware;
pub mod incidents;
pub mod launcher;
pub mod limits;
pub mod metrics;
pub mod model;
pub mod owner;
mod periodic;
pub mod pipeline;
pub mod recording;
pub mod report;
pub mod simulation;
pub mod status;
pub mod text;
pub mod ti;
pub mod timeline;
pub mod top;
mod vital;
pub mod web;
pub mod workload;
