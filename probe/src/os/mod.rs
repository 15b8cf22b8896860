//! The C library: clocks, the dynamic linker, and the life of the process.

pub mod clock;
pub mod ld_cache;
pub mod library;
pub mod process;
