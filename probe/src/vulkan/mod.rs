//! Vulkan: `entry` is how the loader gets here, and `hooks` what happens to a program's calls.
//!
//! A function that takes a handle or pointer of the program's is `unsafe`. Unless it says more, its caller vouches
//! that each is what the specification requires of it, until the function returns.

mod buffers;
mod chain;
mod device;
mod dispatch;
mod entry;
mod functions;
mod hooks;
mod instance;
mod kernels;
mod labels;
mod recording;
mod submission;
mod swapchains;
mod timing;
