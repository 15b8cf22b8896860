//! What the program and the dynamic linker call, whatever the API.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::panic::catch_panic;
use super::{host, lifecycle, outbox, primary};

/// What `include/accel_frame.h` looks for.
#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_frame_mark() {
    static TARGET: AtomicUsize = AtomicUsize::new(0);
    if TARGET.load(Relaxed) == 0 {
        TARGET.store(catch_panic(|| primary::symbol(c"accel_probe_record_frame")).flatten().unwrap_or(0), Relaxed);
    }
    // SAFETY: it is the function below, or 0.
    if let Some(record) = unsafe { std::mem::transmute::<usize, Option<extern "C" fn()>>(TARGET.load(Relaxed)) } {
        record();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn accel_probe_record_frame() {
    catch_panic(|| {
        lifecycle::start();
        host::mark_frame();
    });
}

/// An ELF destructor, since layers may not use `atexit`. It also runs later, after the program's own handlers.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_exit() {
    catch_panic(outbox::finish);
}
