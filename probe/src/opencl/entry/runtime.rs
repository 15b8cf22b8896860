//! Finds the OpenCL library that the program would have used without the shim.

use std::ffi::CStr;
use std::mem::transmute;
use std::path::{Path, PathBuf};

use crate::opencl::functions::{EXPORTED, SLOTS, Table};
use crate::os::library::{Library, file_of, own_file, pin};
use crate::os::search::{self, each_loaded};

const NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];
const ANDROID_NAMES: [&str; 4] = ["libOpenCL.so", "libOpenCL-pixel.so", "egl/libGLES_mali.so", "libPVROCL.so"];
const IN_EVERY_RUNTIME: &CStr = c"clGetPlatformIDs";
const ONLY_IN_PROBE: &CStr = c"accel_probe_frame_mark";
const PIXEL_LOADER: &CStr = c"loadOpenCLPointer";

/// Empty if there is no such library.
pub fn find() -> Table {
    let own = own_file().unwrap_or_default();
    let is_drop_in = own.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libOpenCL."));
    let displaced = if is_drop_in { None } else { displaced_by_preloading(&own) };
    displaced.or_else(|| candidates().iter().find_map(|path| load(path))).map_or([0; SLOTS], functions)
}

/// The library that the program's symbols would have been bound to.
fn displaced_by_preloading(own: &Path) -> Option<Library> {
    if Library::NEXT.symbol(IN_EVERY_RUNTIME).is_some() {
        return Some(Library::NEXT);
    }
    // A plug-in, such as a Python module, keeps its loader out of the global scope.
    let provider = each_loaded(|library| file_of(library.symbol(IN_EVERY_RUNTIME)?).filter(|file| file != own)).next();
    Library::find(&provider?)
}

fn load(path: &Path) -> Option<Library> {
    let from_vendor = || cfg!(target_os = "android").then(|| Library::load_from_vendor(path))?;
    let library = Library::load(path).or_else(from_vendor)?;
    let has = |name| library.symbol(name).is_some();
    if has(ONLY_IN_PROBE) || !(has(IN_EVERY_RUNTIME) || has(PIXEL_LOADER)) {
        library.close();
        return None;
    }
    Some(library)
}

fn candidates() -> Vec<PathBuf> {
    search::chosen(accel_protocol::env::OPENCL_LIBRARY).unwrap_or_else(|| {
        if !cfg!(target_os = "android") {
            return search::candidates(&NAMES);
        }
        let lib = if cfg!(target_pointer_width = "64") { "lib64" } else { "lib" };
        let folders = ["/vendor", "/system/vendor", "/system"].map(|root| Path::new(root).join(lib));
        [search::in_library_path(&NAMES), search::files_in(&folders, &ANDROID_NAMES)].concat()
    })
}

fn functions(library: Library) -> Table {
    let pixel = pixel_loader(library);
    let mut table = [0; SLOTS];
    for (slot, name) in EXPORTED {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { continue };
        // SAFETY: the name is NUL-terminated.
        let indirect = pixel.map(|load| unsafe { load(name.as_ptr()) }).filter(|address| *address != 0);
        table[*slot as usize] = indirect.or_else(|| library.symbol(name)).unwrap_or(0);
    }
    pin(table[0]);
    skip_drop_in(library, &mut table);
    table
}

/// Goes straight to where the drop-in's functions lead.
fn skip_drop_in(library: Library, table: &mut Table) {
    let Some(target) = library.symbol(c"accel_probe_target") else { return };
    let drop_in = file_of(target);
    for (slot, function) in table.iter_mut().enumerate().filter(|(_, function)| file_of(**function) == drop_in) {
        // SAFETY: that is the shape of the shim's `accel_probe_target`.
        *function = unsafe { transmute::<usize, extern "C" fn(usize) -> usize>(target) }(slot);
    }
}

type LoadPointer = unsafe extern "C" fn(*const std::ffi::c_char) -> usize;

/// A Pixel's library has to be switched on, and hands out its functions by name.
fn pixel_loader(library: Library) -> Option<LoadPointer> {
    let (enable, load) = (library.symbol(c"enableOpenCL")?, library.symbol(PIXEL_LOADER)?);
    // SAFETY: these are the shapes with which TensorFlow Lite calls the two.
    unsafe {
        transmute::<usize, unsafe extern "C" fn()>(enable)();
        Some(transmute::<usize, LoadPointer>(load))
    }
}
