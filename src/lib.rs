//! Accelerator load, clocks, thermal state and OpenCL kernel latency on one clock.

pub mod canary;
pub mod cli;
mod descriptors;
pub mod doctor;
pub mod explain;
pub mod exporter;
pub mod hardware;
pub mod launcher;
pub mod limits;
pub mod metrics;
pub mod recording;
pub mod report;
pub mod simulation;
pub mod text;
pub mod timeline;
pub mod units;
pub mod web;
pub mod workload;
