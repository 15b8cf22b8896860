//! The symbols by which a program reaches the probe.
//!
//! This code is linked twice. The layer exports [`layer`] and holds all state. The shim exports the
//! OpenCL API, is installed as the preloaded library and as `libOpenCL.so.1`, and sends calls through
//! the layer beside it as a loader would. Apart, the layer's symbols cannot displace another
//! layer's. A shim with no layer beside it, as in an Android app, is its own layer.

mod exports;
mod layer;
mod ld_cache;
mod runtime;

use std::ffi::CStr;
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::library::{Library, own_file};
use crate::{shielded, track};

const LAYER_FILE: &str = "libaccel_probe.so";

/// A symbol of the layer that is installed beside this library, unless this is that layer.
fn in_sibling_layer(name: &CStr) -> Option<usize> {
    let own = own_file()?;
    let sibling = Some(own.with_file_name(LAYER_FILE)).filter(|sibling| *sibling != own && sibling.exists())?;
    Library::load(&sibling)?.symbol(name)
}

/// What `include/accel_frame.h` looks for. Only the probe has it, so it also tells a shim from a real library.
const FRAME_MARK: &CStr = c"accel_probe_frame_mark";

#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_frame_mark() {
    extern "C" fn mark_here() {
        shielded(track::host::mark_frame);
    }
    static TARGET: AtomicUsize = AtomicUsize::new(0);
    if TARGET.load(Relaxed) == 0 {
        let sibling = shielded(|| in_sibling_layer(FRAME_MARK)).flatten();
        TARGET.store(sibling.unwrap_or(mark_here as *const () as usize), Relaxed);
    }
    // SAFETY: both candidates take and return nothing.
    unsafe { transmute::<usize, extern "C" fn()>(TARGET.load(Relaxed))() }
}
