//! Whether Vulkan programs would be timed. It loads nothing, so no GPU is woken.

use accel_protocol::ld_cache;

use super::{Diagnosis, Status};
use crate::launcher;

pub fn examine() -> Diagnosis {
    let loaders = ld_cache::paths(&std::fs::read(ld_cache::FILE).unwrap_or_default(), "libvulkan.so.1");
    let (status, detail) = match loaders.first() {
        _ if !launcher::can_inject() => (Status::Off, "this build has no probe for this system".into()),
        Some(loader) => (Status::Found, format!("loader {}", loader.display())),
        None => (Status::Absent, "no libvulkan.so.1 in the system's folders; a program's own will do".into()),
    };
    Diagnosis { name: "vulkan", status, details: vec![detail], advice: Vec::new() }
}
