//! What the launcher needs to know of an API.

use std::path::PathBuf;

use crate::launcher::drop_in;

/// The library that holds the probe's state and every API's hooks. Its name is its soname.
pub const PROBE: &str = "libaccel_probe.so";

pub struct Api {
    /// Files to unpack in or below the folder of [`PROBE`], with their contents.
    pub files: &'static [(&'static str, &'static [u8])],
    /// Symbolic links to make there, with their targets.
    pub links: &'static [(&'static str, &'static str)],
    /// Variables that list paths, with the file to put first in each.
    pub variables: &'static [(&'static str, &'static str)],
    /// What some of those stand for while they are unset, which is kept behind ours.
    pub defaults: &'static [(&'static str, &'static str)],
    pub drop_in: Option<DropIn>,
    /// Why a program reported nothing, if its file, given as text, mentions this API.
    pub why_silent: fn(&str) -> Option<&'static str>,
}

/// One that is written to match the installed driver. It has a folder of its own, so that a host with no driver
/// still looks like one.
pub struct DropIn {
    /// The driver's soname, and the other name by which programs open it.
    pub names: [&'static str; 2],
    /// In the probe.
    pub constructor: &'static str,
    pub candidates: fn() -> Vec<PathBuf>,
}

impl DropIn {
    /// The driver's file, and the drop-in for it.
    pub fn write(&self) -> Option<(PathBuf, Vec<u8>)> {
        (self.candidates)().into_iter().find_map(|driver| {
            let written = drop_in::write(self.names[0], self.constructor, PROBE, &drop_in::functions_of(&driver)?)?;
            Some((driver, written))
        })
    }
}
