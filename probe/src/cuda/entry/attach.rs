//! Finds the driver that the program would have loaded, and makes the drop-in stand for it.

use std::collections::BTreeMap;
use std::path::Path;

use accel_protocol::env;

use super::symbols::{DropIn, Export, Image};
use crate::core::panic::catch_panic;
use crate::core::{lifecycle, primary};
use crate::cuda::driver::{self, NO_DEVICE, NOT_SUPPORTED, Status};
use crate::cuda::{capture, handles, hooks};
use crate::os::search;

type Attach = unsafe extern "C" fn(usize, usize, *mut usize);

/// The drop-in's constructor gives its address, its dynamic section, and the slots through which its functions jump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn accel_probe_cuda_loaded(base: usize, dynamic: usize, slots: *mut usize) {
    let primary = catch_panic(|| primary::symbol(c"accel_probe_cuda_attach")).flatten().unwrap_or(0);
    // SAFETY: it is the function below, or 0.
    unsafe {
        std::mem::transmute::<usize, Option<Attach>>(primary).unwrap_or(accel_probe_cuda_attach)(base, dynamic, slots);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn accel_probe_cuda_attach(base: usize, dynamic: usize, slots: *mut usize) {
    catch_panic(|| {
        // Hidden first, so that the driver's references to its own functions are not bound to the drop-in's.
        // SAFETY: the arguments are a drop-in's own.
        let drop_in = unsafe { DropIn::hide(&Image::new(base, dynamic)) }?;
        let mut paths = search::chosen(env::CUDA_LIBRARY).unwrap_or_else(|| search::candidates(&["libcuda.so.1"]));
        // The toolkit's stand-in for linking is often left in the run path of a library that never opens it.
        paths.sort_by_key(|path| path.ends_with("stubs/libcuda.so.1"));
        let mut exports = paths.iter().find_map(|path| load_driver(path)).unwrap_or_default();
        hook(&mut exports);
        // A program that was linked to a function is already bound to the drop-in's, which jumps through its slot.
        let addresses: BTreeMap<_, _> = exports.iter().map(|export| (export.name, export.address)).collect();
        let missing: extern "C" fn() -> Status = if exports.is_empty() { no_device } else { not_supported };
        for (index, name) in drop_in.written_names().enumerate() {
            // SAFETY: there is a slot for each name.
            unsafe { slots.add(index).write(addresses.get(name).copied().unwrap_or(missing as usize)) };
        }
        drop_in.publish(&exports);
        Some(())
    });
}

fn load_driver(path: &Path) -> Option<Vec<Export>> {
    let is_drop_in = env::holds_a_drop_in(path.canonicalize().ok()?.parent()?);
    Image::load(Some(path).filter(|_| !is_drop_in)?)?.exports()
}

fn hook(exports: &mut [Export]) {
    let named = |export: &Export| Some((export.name.to_str().ok()?, export.address));
    let functions: BTreeMap<_, _> = exports.iter().filter_map(named).collect();
    // SAFETY: these are the driver's exports.
    if !unsafe { driver::adopt(&functions) } {
        return;
    }
    lifecycle::handle_forks();
    handles::handle_forks();
    // SAFETY: as above.
    let hooks = unsafe { hooks::install(&functions) };
    capture::note_unhooked(functions.keys().copied().filter(|name| !hooks.contains_key(name)));
    for export in exports {
        export.address = export.name.to_str().ok().and_then(|name| hooks.get(name).copied()).unwrap_or(export.address);
    }
}

extern "C" fn no_device() -> Status {
    NO_DEVICE
}

extern "C" fn not_supported() -> Status {
    NOT_SUPPORTED
}
