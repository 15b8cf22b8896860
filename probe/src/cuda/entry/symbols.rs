//! Reads the exports of a loaded library, and rewrites the drop-in's.
//!
//! The launcher writes the drop-in (`src/launcher/drop_in.rs`) with a symbol table that is writable and has room to
//! spare. Once it lists the driver's exports, the dynamic linker finds through it just what it would find in the driver.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::{Ordering, fence};

use elf::abi::{DT_GNU_HASH, DT_HASH, DT_STRSZ, DT_STRTAB, DT_SYMTAB, SHN_ABS, STT_TLS};
use libc::Elf64_Sym;

use crate::os::library::Library;

/// In the drop-in, the null symbol and the constructor's come first.
const FIRST_EXPORT: usize = 2;

pub struct Export {
    pub name: &'static CStr,
    pub address: usize,
    symbol: Elf64_Sym,
}

/// A library that is loaded for good.
pub struct Image {
    base: usize,
    dynamic: *const [usize; 2],
}

impl Image {
    /// `dynamic` is the dynamic section of the library that is loaded at `base`.
    pub unsafe fn new(base: usize, dynamic: usize) -> Self {
        Self { base, dynamic: dynamic as *const _ }
    }

    /// Bound at once if it can be, while the drop-in is hidden.
    pub fn load(path: &Path) -> Option<Self> {
        let (base, dynamic) = Library::open(path, libc::RTLD_NOW).or_else(|| Library::load(path))?.layout()?;
        // SAFETY: they are the dynamic linker's own, and the library is never closed.
        Some(unsafe { Self::new(base, dynamic) })
    }

    fn value(&self, wanted: i64) -> Option<usize> {
        // SAFETY: the section ends with a null tag, past which nothing is read.
        let entries = (0..).map(|index| unsafe { *self.dynamic.add(index) }).take_while(|[tag, _]| *tag != 0);
        entries.filter(|[tag, _]| *tag == wanted as usize).map(|[_, value]| value).next()
    }

    /// glibc relocates these entries, unless the section is read-only.
    fn table<T>(&self, tag: i64) -> Option<*mut T> {
        self.value(tag).map(|address| if address < self.base { address + self.base } else { address } as *mut T)
    }

    /// Only a hash table tells.
    fn symbol_count(&self) -> Option<usize> {
        // SAFETY: the dynamic linker reads the same tables in the same way.
        unsafe {
            if let Some(hash) = self.table::<u32>(DT_HASH) {
                return Some(*hash.add(1) as usize);
            }
            let hash = self.table::<u32>(DT_GNU_HASH)?;
            let [buckets, first, filter_words] = hash.cast::<[u32; 3]>().read().map(|number| number as usize);
            let heads = hash.add(4 + 2 * filter_words);
            let last_head = *from_raw_parts(heads, buckets).iter().max()? as usize;
            let ends_chain = |index: &usize| *heads.add(buckets + index - first) & 1 != 0;
            (last_head >= first).then(|| (last_head..).find(ends_chain))?.map(|last| last + 1)
        }
    }

    pub fn exports(&self) -> Option<Vec<Export>> {
        let (symbols, names) = (self.table::<Elf64_Sym>(DT_SYMTAB)?, self.table::<c_char>(DT_STRTAB)?);
        let is_export = |symbol: &&Elf64_Sym| {
            ![0, SHN_ABS].contains(&symbol.st_shndx) && symbol.st_info >> 4 != 0 && symbol.st_info & 0xf != STT_TLS
        };
        // SAFETY: the table has that many symbols, each with the offset of a string.
        unsafe {
            let export = |symbol: &Elf64_Sym| Export {
                name: CStr::from_ptr(names.add(symbol.st_name as usize)),
                address: self.base.wrapping_add(symbol.st_value as usize),
                symbol: *symbol,
            };
            Some(from_raw_parts(symbols, self.symbol_count()?).iter().filter(is_export).map(export).collect())
        }
    }
}

pub struct DropIn {
    base: usize,
    buckets: &'static mut [u32],
    written_buckets: Vec<u32>,
    chains: &'static mut [u32],
    symbols: &'static mut [Elf64_Sym],
    names: &'static mut [u8],
}

impl DropIn {
    /// The image is a drop-in whose constructor is running. Until `publish`, it exports nothing.
    pub unsafe fn hide(image: &Image) -> Option<Self> {
        let hash = image.table::<u32>(DT_HASH)?;
        // SAFETY: a drop-in's tables are writable, and have the sizes that they state.
        unsafe {
            let (buckets, room) = (*hash as usize, *hash.add(1) as usize);
            let hidden = Self {
                base: image.base,
                written_buckets: from_raw_parts(hash.add(2), buckets).to_vec(),
                buckets: from_raw_parts_mut(hash.add(2), buckets),
                chains: from_raw_parts_mut(hash.add(2 + buckets), room),
                symbols: from_raw_parts_mut(image.table(DT_SYMTAB)?, room),
                names: from_raw_parts_mut(image.table(DT_STRTAB)?, image.value(DT_STRSZ)?),
            };
            hidden.buckets.fill(0);
            Some(hidden)
        }
    }

    /// The names that it was written with, in the order of their slots.
    pub fn written_names(&self) -> impl Iterator<Item = &CStr> {
        let written = self.symbols.iter().skip(FIRST_EXPORT).take_while(|symbol| symbol.st_shndx != 0);
        written.filter_map(|symbol| CStr::from_bytes_until_nul(self.names.get(symbol.st_name as usize..)?).ok())
    }

    /// With no exports it keeps those that it was written with. A program that has opened the driver takes them for granted.
    pub fn publish(self, exports: &[Export]) {
        let mut heads = if exports.is_empty() { self.written_buckets } else { vec![0; self.buckets.len()] };
        let mut at = self.symbols[FIRST_EXPORT].st_name as usize;
        for (index, export) in (FIRST_EXPORT..self.symbols.len()).zip(exports) {
            let name = export.name.to_bytes_with_nul();
            let Some(place) = self.names.get_mut(at..at + name.len()) else { break };
            place.copy_from_slice(name);
            let st_value = export.address.wrapping_sub(self.base) as u64;
            self.symbols[index] = Elf64_Sym { st_name: at as u32, st_value, ..export.symbol };
            let bucket = elf::hash::sysv_hash(export.name.to_bytes()) as usize % heads.len();
            self.chains[index] = std::mem::replace(&mut heads[bucket], index as u32);
            at += name.len();
        }
        // Another thread may be binding a symbol, and passes through these buckets.
        fence(Ordering::Release);
        self.buckets.copy_from_slice(&heads);
    }
}
