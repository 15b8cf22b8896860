//! The C library: clocks, descriptors, the dynamic linker, and the life of the process.

pub mod clock;
pub mod descriptor;
pub mod library;
pub mod process;
pub mod reentrant;
pub mod search;
#[cfg(feature = "switch")]
pub mod switch;
