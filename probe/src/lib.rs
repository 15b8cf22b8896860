//! Counts a program's commands to its accelerators, times a budget of them, and reports to an exporter.
//!
//! ```text
//! program ─► opencl, cuda or vulkan ─► driver
//!              └─► core ─► socket
//! ```
//!
//! Each API has a folder, which uses `core` and `os` and never another API.
//!
//! The probe never harms its program: it adds no wait, flush or callback, holds no lock across a
//! driver call, calls the driver only inside the program's own calls, and bounds all that it keeps.

#![cfg_attr(not(all(target_os = "linux", target_pointer_width = "64")), allow(dead_code))]

mod core;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[allow(unsafe_code)]
mod cuda;
#[allow(unsafe_code)]
mod opencl;
#[allow(unsafe_code)]
mod os;
#[allow(unsafe_code)]
mod vulkan;
