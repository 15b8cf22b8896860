//! OpenCL: `entry` is how a program gets here, and `hooks` what happens to its calls.
//!
//! A function that takes a handle or pointer of the program's is `unsafe`. Unless it says more, its caller vouches
//! that each is null or what the specification requires of it, until the function returns. Tables hold only keys.

mod arguments;
mod describe;
mod devices;
mod driver;
mod entry;
mod event;
mod functions;
mod hooks;
mod queue_properties;
mod queues;
mod route;
