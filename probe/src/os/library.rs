//! Shared libraries in this process.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A scope in which to look for symbols. Dropping it does not unload anything.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

impl Library {
    /// Whatever comes after this library in the program's own search order.
    pub const NEXT: Self = Self(libc::RTLD_NEXT);

    pub fn load(path: &Path) -> Option<Self> {
        Self::open(path, 0)
    }

    /// In the linker namespace of Android's vendor libraries. An app's own namespace reaches those through a link,
    /// and has no such function; a preloaded library is in the system's, where it is the other way round.
    pub fn load_from_vendor(path: &Path) -> Option<Self> {
        type Load = unsafe extern "C" fn(*const libc::c_char, c_int) -> *mut c_void;
        let load = Self::load(Path::new("libvndksupport.so"))?.symbol(c"android_load_sphal_library")?;
        let (path, flags) = (CString::new(path.as_os_str().as_bytes()).ok()?, libc::RTLD_LAZY | libc::RTLD_LOCAL);
        // SAFETY: it has the shape of dlopen, and the path is NUL-terminated.
        checked(unsafe { std::mem::transmute::<usize, Load>(load)(path.as_ptr(), flags) }).map(Self)
    }

    /// Only if it is loaded already.
    pub fn find(path: &Path) -> Option<Self> {
        Self::open(path, libc::RTLD_NOLOAD)
    }

    pub fn open(path: &Path, flags: c_int) -> Option<Self> {
        let flags = if flags & libc::RTLD_NOW == 0 { flags | libc::RTLD_LAZY } else { flags };
        let path = CString::new(path.as_os_str().as_bytes()).ok()?;
        // SAFETY: the path is NUL-terminated, and names the probe or a library that the program asked for.
        checked(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LOCAL | flags) }).map(Self)
    }

    /// Its address, and that of its dynamic section.
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    pub fn layout(self) -> Option<(usize, usize)> {
        let mut map: *const [usize; 3] = std::ptr::null();
        // SAFETY: the handle is open, and a `link_map` begins with these two, with the name between them.
        unsafe {
            libc::dlinfo(self.0, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            map.as_ref().map(|[base, _, dynamic]| (*base, *dynamic))
        }
    }

    /// Gives up the reference that `load` or `find` took. Its symbols must not be used after this.
    pub fn close(self) {
        // SAFETY: the handle came from dlopen.
        unsafe { libc::dlclose(self.0) };
    }

    pub fn symbol(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is open, and the name is NUL-terminated.
        checked(unsafe { libc::dlsym(self.0, name.as_ptr()) }).map(|address| address as usize)
    }

    /// Where the dynamic linker looks for this library's dependencies, leaving out its cache.
    #[cfg(target_env = "gnu")]
    pub fn search_folders(self) -> Vec<PathBuf> {
        #[repr(C)]
        struct SearchPath {
            name: *const libc::c_char,
            flags: u32,
        }
        #[repr(C)]
        struct SearchInfo {
            size: usize,
            count: u32,
            folders: [SearchPath; 0],
        }
        let mut sizes = SearchInfo { size: 0, count: 0, folders: [] };
        // SAFETY: as dlinfo(3) prescribes: the first request gives the size, and the second fills a
        // buffer of that size, which starts with the first answer, with `count` folders and their names.
        unsafe {
            if libc::dlinfo(self.0, libc::RTLD_DI_SERINFOSIZE, (&raw mut sizes).cast()) != 0 {
                return Vec::new();
            }
            let mut buffer = vec![0_usize; sizes.size.div_ceil(size_of::<usize>()) + 2];
            let (info, count) = (buffer.as_mut_ptr().cast::<SearchInfo>(), sizes.count as usize);
            info.write(sizes);
            if libc::dlinfo(self.0, libc::RTLD_DI_SERINFO, info.cast()) != 0 {
                return Vec::new();
            }
            let folders = std::slice::from_raw_parts((&raw const (*info).folders).cast::<SearchPath>(), count);
            folders.iter().map(|folder| to_path(CStr::from_ptr(folder.name))).collect()
        }
    }

    #[cfg(not(target_env = "gnu"))]
    pub fn search_folders(self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Takes back the error of a failed look-up, which the program would find in its next `dlerror`.
fn checked(result: *mut c_void) -> Option<*mut c_void> {
    if result.is_null() {
        // SAFETY: it has no preconditions.
        unsafe { libc::dlerror() };
        return None;
    }
    Some(result)
}

fn to_path(name: &CStr) -> PathBuf {
    OsStr::from_bytes(name.to_bytes()).into()
}

/// The file that `address` was loaded from.
pub fn file_of(address: usize) -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: dladdr does not read the address; it leaves the name null or pointing at a string.
    unsafe {
        let found = libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0;
        let name = info.assume_init().dli_fname;
        (found && !name.is_null()).then(|| to_path(CStr::from_ptr(name)))
    }
}

pub fn own_file() -> Option<PathBuf> {
    file_of(own_file as *const () as usize)
}

/// Keeps the library that holds `address` loaded for good, whatever the program closes.
pub fn pin(address: usize) {
    if let Some(file) = file_of(address) {
        Library::open(&file, libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
    }
}

/// In load order. With glibc the first is the program, whose name is empty.
pub fn loaded_files() -> Vec<PathBuf> {
    unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, files: *mut c_void) -> c_int {
        // SAFETY: `info` is the linker's, and `files` is the vector below.
        unsafe {
            if !(*info).dlpi_name.is_null() {
                (*files.cast::<Vec<PathBuf>>()).push(to_path(CStr::from_ptr((*info).dlpi_name)));
            }
        }
        0
    }
    let mut files: Vec<PathBuf> = Vec::new();
    // SAFETY: the callback uses the pointer only during this call.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut files).cast()) };
    files
}
