//! What the launcher needs to know of an API.

/// The library that holds the probe's state and every API's hooks. Its name is its soname.
pub const PROBE: &str = "libaccel_probe.so";

pub struct Api {
    /// Files to unpack beside [`PROBE`], with their contents.
    pub files: &'static [(&'static str, &'static [u8])],
    /// Symbolic links to make there, with their targets.
    pub links: &'static [(&'static str, &'static str)],
    /// Variables that list paths, with the file to put first in each.
    pub variables: &'static [(&'static str, &'static str)],
    /// Why a program reported nothing, if its file, given as text, mentions this API.
    pub why_silent: fn(&str) -> Option<&'static str>,
}
