//! The C library: clocks, descriptors, the dynamic linker, and the life of the process.

pub mod clock;
pub mod descriptor;
pub mod ld_cache;
pub mod library;
pub mod process;
pub mod reentrant;
