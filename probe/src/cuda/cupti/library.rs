//! Finds the program's own CUPTI, and calls it.

use std::ffi::{CStr, c_int};
use std::mem::transmute_copy;
use std::path::{Path, PathBuf};

use crate::cuda::driver::{SUCCESS, Status, ask};
use crate::os::library::{Library, loaded_files};
use crate::os::search::files_in;

const NAMES: [&str; 4] = ["libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8", "libcupti.so"];
/// From the folder of the CUDA runtime, in wheels and in toolkits.
const BESIDE_THE_RUNTIME: [&str; 4] =
    [".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64"];
/// The kind that does not make kernels run one at a time.
pub const CONCURRENT_KERNEL: u32 = 10;
const NOT_PERMITTED: Status = 35;
const TAKEN: Status = 39;

type Lend = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
type TakeBack = unsafe extern "C" fn(usize, u32, *mut u8, usize, usize);

pub struct Cupti {
    file: PathBuf,
    register: unsafe extern "C" fn(Lend, TakeBack) -> Status,
    enable: unsafe extern "C" fn(u32) -> Status,
    flush: unsafe extern "C" fn(c_int) -> Status,
    next: unsafe extern "C" fn(*mut u8, usize, *mut *const u8) -> Status,
    timestamp: unsafe extern "C" fn(*mut u64) -> Status,
}

/// A copy that is loaded comes first, since another of the same name would be handed to the program in its place.
fn candidates() -> Vec<PathBuf> {
    let loaded = |start: &'static str| {
        let is_named = move |file: &PathBuf| {
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        loaded_files().into_iter().filter(is_named)
    };
    let beside = |runtime: PathBuf| BESIDE_THE_RUNTIME.map(|folder| runtime.with_file_name(folder));
    let toolkit = std::env::var_os("CUDA_HOME").map_or("/usr/local/cuda".into(), PathBuf::from);
    let in_toolkit = files_in(&[toolkit.join("extras/CUPTI/lib64"), toolkit.join("lib64")], &NAMES);
    let beside = files_in(&loaded("libcudart").flat_map(beside).collect::<Vec<_>>(), &NAMES);
    loaded("libcupti").chain(beside).chain(NAMES.map(PathBuf::from)).chain(in_toolkit).collect()
}

impl Cupti {
    pub fn load() -> Result<Self, String> {
        let absent = "CUPTI was not found. Put the folder of libcupti.so in LD_LIBRARY_PATH, or set CUDA_HOME";
        let (library, file) =
            candidates().into_iter().find_map(|file| Some((Library::load(&file)?, file))).ok_or(absent)?;
        // SAFETY: these are the functions' shapes in every release.
        unsafe {
            Ok(Self {
                register: function(library, &file, c"cuptiActivityRegisterCallbacks")?,
                enable: function(library, &file, c"cuptiActivityEnable")?,
                flush: function(library, &file, c"cuptiActivityFlushAll")?,
                next: function(library, &file, c"cuptiActivityGetNextRecord")?,
                timestamp: function(library, &file, c"cuptiGetTimestamp")?,
                file,
            })
        }
    }

    pub fn record_kernels(&self, lend: Lend, take_back: TakeBack) -> Result<(), String> {
        let checked = |status| match status {
            SUCCESS => Ok(()),
            TAKEN => Err("another profiler has CUPTI. Run the program without that one".to_owned()),
            NOT_PERMITTED => Err("the driver does not let this user profile. Try as root".to_owned()),
            error => Err(format!("CUPTI gave error {error} ({})", self.file.display())),
        };
        // SAFETY: the callbacks stay valid, since this library is never unloaded.
        unsafe { checked((self.register)(lend, take_back)).and_then(|()| checked((self.enable)(CONCURRENT_KERNEL))) }
    }

    /// It never waits for the device. Unless `forced`, a buffer with an unfinished record is held back.
    pub fn flush(&self, forced: bool) {
        // SAFETY: it takes only a flag.
        unsafe { (self.flush)(forced.into()) };
    }

    /// On the records' clock.
    pub fn now(&self) -> Option<u64> {
        // SAFETY: the answer has a place.
        ask(|now| unsafe { (self.timestamp)(now) })
    }

    /// CUPTI has filled that much of the buffer.
    pub unsafe fn records(&self, buffer: *mut u8, filled: usize) -> impl Iterator<Item = *const u8> {
        let mut record = std::ptr::null();
        std::iter::from_fn(move || {
            // SAFETY: `record` is null, or the last one that it gave.
            (unsafe { (self.next)(buffer, filled, &raw mut record) } == SUCCESS).then_some(record)
        })
    }
}

/// `F` is the type of the function of that name.
unsafe fn function<F>(library: Library, file: &Path, name: &CStr) -> Result<F, String> {
    let address = library.symbol(name).ok_or_else(|| format!("CUPTI has no {name:?} ({})", file.display()))?;
    // SAFETY: the caller vouches for the type.
    Ok(unsafe { transmute_copy(&address) })
}
