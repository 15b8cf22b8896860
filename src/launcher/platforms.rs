//! Keeps the probe from children that cannot load it.
//!
//! Our paths pass through `$PLATFORM`, which glibc's dynamic linker replaces with the processor's name. musl's does
//! not, finds no such file and says nothing. A 32-bit glibc would complain of that, so it finds an empty library.

use std::path::{Path, PathBuf};

/// What glibc calls the processors that run the probe. Each is a link to the probe's folder.
pub const NATIVE: &[&str] = if cfg!(target_arch = "x86_64") {
    &["x86_64", "haswell", "xeon_phi"]
} else if cfg!(target_arch = "aarch64") {
    &["aarch64"]
} else {
    &[]
};

/// What make leaves of `$PLATFORM`, which it reads as `$P` and the rest. It is a link to the probe's folder too.
pub const AFTER_MAKE: &str = "LATFORM";

/// Folders with a link to [`empty_library`] under the name of each preloaded file.
pub const NARROW: &[&str] = if cfg!(target_arch = "x86_64") { &["i686", "i586"] } else { &[] };

/// The probe's folder, as `LD_PRELOAD` and `LD_LIBRARY_PATH` name it.
pub fn for_the_linker(folder: &Path) -> PathBuf {
    if NATIVE.is_empty() { folder.into() } else { folder.join("$PLATFORM") }
}

/// An i386 ELF library with no code and no symbol. Written out, so that the build needs no 32-bit compiler.
pub fn empty_library() -> Vec<u8> {
    const DYNAMIC: u32 = 52 + 3 * 32;
    const HASH: u32 = DYNAMIC + 6 * 8;
    const SYMBOLS: u32 = HASH + 16;
    const END: u32 = SYMBOLS + 16;
    const READ_WRITE: u32 = 6;
    let pair = |first: u32, second: u32| first | second << 16;
    let parts: [&[u32]; 8] = [
        // 32 bits, little-endian, version 1.
        &[u32::from_le_bytes(*b"\x7fELF"), 0x01_01_01, 0, 0],
        // ET_DYN for EM_386, with three program headers and no section.
        &[pair(3, 3), 1, 0, 52, 0, 0, pair(52, 32), pair(3, 0), 0],
        // PT_LOAD, PT_DYNAMIC, and PT_GNU_STACK, without which the stack would become executable.
        &[1, 0, 0, 0, END, END, READ_WRITE, 4096],
        &[2, DYNAMIC, DYNAMIC, DYNAMIC, HASH - DYNAMIC, HASH - DYNAMIC, READ_WRITE, 4],
        &[0x6474_e551, 0, 0, 0, 0, 0, READ_WRITE, 16],
        // DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_NULL.
        &[4, HASH, 5, SYMBOLS, 6, SYMBOLS, 10, 1, 11, 16, 0, 0],
        // One empty bucket.
        &[1, 1, 0, 0],
        // The null symbol, whose first byte is the empty string too.
        &[0; 4],
    ];
    parts.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}
