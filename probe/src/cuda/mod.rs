//! CUDA's driver API: `entry` is how a program gets here, and `hooks` what happens to its calls.
//!
//! A function that takes a handle or pointer of the program's is `unsafe`. Unless it says more, its caller vouches
//! that each is what the driver requires of it, until the function returns. Tables hold only keys.

mod backlog;
mod capture;
mod command;
mod conditions;
mod contexts;
mod cupti;
mod device_clock;
mod devices;
mod driver;
mod entry;
mod graphs;
mod handles;
mod hooks;
mod kernels;
mod names;
mod nvtx;
mod timer;
