//! Of all our libraries in a process, one holds the state, and the others' entry points pass their calls to it.

use std::ffi::CStr;
use std::path::Path;

use crate::os::library::{Library, own_file};

/// Programs compiled with `include/accel_frame.h` look for it too.
pub const SONAME: &str = "libaccel_probe.so";

/// The primary is the first library loaded with the soname, from whatever folder, or else the one beside this file.
/// An Android app bundles one file under another name, which is its own primary.
pub fn symbol(name: &CStr) -> Option<usize> {
    let own = own_file()?;
    // Loaded before the search, so that threads which race with different files find the same one first.
    let nearest = Library::load(&Some(own.with_file_name(SONAME)).filter(|file| file.exists()).unwrap_or(own));
    Library::find(Path::new(SONAME)).or(nearest)?.symbol(name)
}
