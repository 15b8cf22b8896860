//! glibc's `/etc/ld.so.cache`, in which the launcher and a drop-in look for a driver.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const FILE: &str = "/etc/ld.so.cache";

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_BYTES: usize = 48;
const ENTRY_BYTES: usize = 24;

/// The files listed for `name`, best first, of any architecture.
pub fn paths(file: &[u8], name: &str) -> Vec<PathBuf> {
    // Before glibc 2.32 a table in an older format comes first.
    let Some(start) = file.windows(MAGIC.len()).position(|window| window == MAGIC) else { return Vec::new() };
    let cache = &file[start..];
    let number = |at: usize| Some(u32::from_ne_bytes(*cache.get(at..)?.first_chunk()?) as usize);
    let text = |at| Some(CStr::from_bytes_until_nul(cache.get(number(at)?..)?).ok()?.to_bytes());
    let entries = (HEADER_BYTES..cache.len()).step_by(ENTRY_BYTES).take(number(MAGIC.len()).unwrap_or(0));
    let wanted = entries.filter(|entry| text(entry + 4) == Some(name.as_bytes()));
    wanted.filter_map(|entry| text(entry + 8)).map(|path| OsStr::from_bytes(path).into()).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{ENTRY_BYTES, HEADER_BYTES, MAGIC, paths};

    fn cache(entries: &[(&str, &str)]) -> Vec<u8> {
        let mut bytes = [MAGIC, &(entries.len() as u32).to_ne_bytes()].concat();
        bytes.resize(HEADER_BYTES + entries.len() * ENTRY_BYTES, 0);
        for (index, (name, path)) in entries.iter().enumerate() {
            for (field, text) in [(4, name), (8, path)] {
                let (at, offset) = (HEADER_BYTES + index * ENTRY_BYTES + field, bytes.len() as u32);
                bytes[at..at + 4].copy_from_slice(&offset.to_ne_bytes());
                bytes.extend(text.bytes().chain([0]));
            }
        }
        bytes
    }

    #[test]
    fn order_is_kept_and_a_cut_file_gives_what_it_has() {
        let table = cache(&[("libz.so", "/z"), ("libgpu.so.1", "/cuda"), ("libgpu.so.1", "/lib")]);
        let file = [b"ld.so-1.7.0 and its entries".as_slice(), &table].concat();
        let whole = paths(&file, "libgpu.so.1");
        assert_eq!(whole, [Path::new("/cuda"), Path::new("/lib")]);
        assert!((0..file.len()).all(|length| whole.starts_with(&paths(&file[..length], "libgpu.so.1"))));
    }
}
