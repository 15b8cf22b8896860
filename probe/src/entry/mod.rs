//! The symbols by which a program reaches the probe.
//!
//! This code is linked twice. The layer exports [`layer`] and holds all state. The shim exports the
//! OpenCL API, is installed as the preloaded library and as `libOpenCL.so.1`, and sends calls through
//! the layer beside it as a loader would. Apart, the layer's symbols cannot displace another
//! layer's. For an Android app it is linked once, with all exports, and is its own layer.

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

/// What `include/accel_frame.h` looks for. Only the probe has it, so it also tells a shim from a real library.
const FRAME_MARK: &CStr = c"accel_probe_frame_mark";

/// Looked up and not linked, even within one file, so that the linker can leave the layer out of the shim.
fn in_layer(name: &CStr) -> Option<usize> {
    let own = own_file()?;
    let sibling = Some(own.with_file_name(LAYER_FILE)).filter(|sibling| sibling.exists());
    Library::load(&sibling.unwrap_or(own))?.symbol(name)
}

#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_frame_mark() {
    static TARGET: AtomicUsize = AtomicUsize::new(0);
    if TARGET.load(Relaxed) == 0 {
        TARGET.store(shielded(|| in_layer(c"accel_probe_record_frame")).flatten().unwrap_or(0), Relaxed);
    }
    // SAFETY: it is the function below, or 0.
    if let Some(record) = unsafe { transmute::<usize, Option<extern "C" fn()>>(TARGET.load(Relaxed)) } {
        record();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_record_frame() {
    shielded(track::host::mark_frame);
}
