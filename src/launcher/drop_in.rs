//! Writes a library that stands in for a driver, with the functions of the one that is installed.
//!
//! A driver gains functions with each release, so no drop-in that is built beforehand could have them all. This one
//! names no path and holds no logic. Each function jumps through a slot, and a constructor in the probe finds the
//! driver where the program runs, fills the slots, and rewrites the symbol table to match that driver.

use std::path::Path;

use elf::abi::{
    DF_1_NODELETE, DT_FLAGS_1, DT_HASH, DT_INIT, DT_NEEDED, DT_NULL, DT_RELA, DT_RELAENT, DT_RELASZ, DT_SONAME,
    DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB, EM_AARCH64, EM_X86_64, ET_DYN, PF_R, PF_W, PF_X, PT_DYNAMIC,
    PT_GNU_STACK, PT_LOAD, R_AARCH64_GLOB_DAT, R_X86_64_GLOB_DAT, SHF_ALLOC, SHF_EXECINSTR, SHT_DYNAMIC, SHT_DYNSYM,
    SHT_NULL, SHT_PROGBITS, SHT_STRTAB, STB_GLOBAL, STB_WEAK, STT_FUNC, STT_GNU_IFUNC,
};
use elf::endian::LittleEndian;
use elf::file::Class;

const IS_ARM: bool = cfg!(target_arch = "aarch64");
const MACHINE: u16 = if IS_ARM { EM_AARCH64 } else { EM_X86_64 };
const RELOCATION: u32 = if IS_ARM { R_AARCH64_GLOB_DAT } else { R_X86_64_GLOB_DAT };

/// A driver of 2025 has about 700, in 20 KB of names. The rest is for the one that the program finds.
const MOST_SYMBOLS: usize = 4096;
const NAME_BYTES: usize = 128 << 10;
const BUCKETS: usize = 1021;
const SYMBOL_BYTES: usize = 24;
const JUMP_BYTES: usize = 8;
/// The largest that any of the processors uses.
const PAGE: usize = 64 << 10;

// Offsets in the file, which are addresses too. The first page is code, and the rest is writable.
const CONSTRUCTOR: usize = 320;
const JUMPS: usize = 384;
const DYNAMIC: usize = PAGE;
const RELOCATIONS: usize = DYNAMIC + 256;
const CONSTRUCTORS_SLOT: usize = RELOCATIONS + 24;
const SLOTS: usize = CONSTRUCTORS_SLOT + 8;
const HASH: usize = SLOTS + 8 * MOST_SYMBOLS;
const CHAINS: usize = HASH + 8 + 4 * BUCKETS;
const SYMBOLS: usize = (CHAINS + 4 * MOST_SYMBOLS).next_multiple_of(8);
const NAMES: usize = SYMBOLS + SYMBOL_BYTES * MOST_SYMBOLS;
const END: usize = NAMES + NAME_BYTES;

// The sections' headers and names follow, and are not loaded.
const SECTIONS: usize = 6;
const SECTION_BYTES: usize = 64;
const SECTION_NAMES: &str = "\0.text\0.dynstr\0.dynsym\0.dynamic\0.shstrtab\0";

/// The functions that a library exports; `None` unless it is one for this processor.
pub fn functions_of(library: &Path) -> Option<Vec<String>> {
    let has_a_drop_in = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    let file = std::fs::File::open(Some(library).filter(|library| has_a_drop_in && library.is_file())?).ok()?;
    let mut file = elf::ElfStream::<LittleEndian, _>::open_stream(file).ok()?;
    (file.ehdr.class == Class::ELF64 && file.ehdr.e_machine == MACHINE).then_some(())?;
    let (symbols, names) = file.dynamic_symbol_table().ok()??;
    let functions =
        symbols.iter().filter(|each| !each.is_undefined() && [STT_FUNC, STT_GNU_IFUNC].contains(&each.st_symtype()));
    functions.map(|function| names.get(function.st_name as usize).ok().map(String::from)).collect()
}

/// For a folder beside the file `probe`. `None` if there are no functions, or too many.
pub fn write(soname: &str, constructor: &str, probe: &str, functions: &[String]) -> Option<Vec<u8>> {
    let needed = format!("$ORIGIN/../{probe}");
    let (mut names, mut offsets) = (vec![0], Vec::new());
    for name in [soname, &needed, constructor].into_iter().chain(functions.iter().map(String::as_str)) {
        offsets.push(names.len());
        names.extend(name.bytes().chain([0]));
    }
    ((1..MOST_SYMBOLS - 1).contains(&functions.len()) && names.len() <= NAME_BYTES).then_some(())?;

    let mut file = vec![0; END];
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &headers());
    put(CONSTRUCTOR, &constructor_code());
    put(DYNAMIC, &dynamic_section(offsets[0], offsets[1]));
    put(RELOCATIONS, &words(&[CONSTRUCTORS_SLOT, 1 << 32 | RELOCATION as usize, 0]));
    put(HASH, &words(&[BUCKETS | MOST_SYMBOLS << 32]));
    put(NAMES, &names);
    let symbol = |name: usize, binding: u8, section: usize, address: usize| {
        words(&[name | usize::from(binding << 4 | STT_FUNC) << 32 | section << 48, address, 0])
    };
    // Weak, or `ld` would ask for the probe.
    put(SYMBOLS + SYMBOL_BYTES, &symbol(offsets[2], STB_WEAK, 0, 0));
    let mut heads = [0_u32; BUCKETS];
    for (slot, (function, name)) in functions.iter().zip(&offsets[3..]).enumerate() {
        let (index, at) = (slot + 2, JUMPS + JUMP_BYTES * slot);
        put(at, &jump(at, SLOTS + 8 * slot));
        put(SYMBOLS + SYMBOL_BYTES * index, &symbol(*name, STB_GLOBAL, 1, at));
        let head = &mut heads[elf::hash::sysv_hash(function.as_bytes()) as usize % BUCKETS];
        put(CHAINS + 4 * index, &std::mem::replace(head, index as u32).to_le_bytes());
    }
    put(HASH + 8, heads.map(u32::to_le_bytes).as_flattened());
    file.extend(sections(functions.len() + 2));
    Some(file)
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn headers() -> Vec<u8> {
    let kind = usize::from(ET_DYN) | usize::from(MACHINE) << 16 | 1 << 32;
    // 64 bits and little-endian, with four program headers of 56 bytes after these 64.
    let (magic, sizes) = (usize::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 64 << 32 | 56 << 48);
    let counts = 4 | SECTION_BYTES << 16 | SECTIONS << 32 | (SECTIONS - 1) << 48;
    let file = words(&[magic, 0, kind, 0, 64, END, sizes, counts]);
    let segments = [
        (PT_LOAD, PF_R | PF_X, 0..PAGE, PAGE),
        (PT_LOAD, PF_R | PF_W, PAGE..END, PAGE),
        (PT_DYNAMIC, PF_R | PF_W, DYNAMIC..RELOCATIONS, 8),
        // Without it the stack would become executable.
        (PT_GNU_STACK, PF_R | PF_W, 0..0, 16),
    ];
    let segments = segments.map(|(kind, flags, at, alignment)| {
        words(&[kind as usize | (flags as usize) << 32, at.start, at.start, at.start, at.len(), at.len(), alignment])
    });
    [file, segments.concat()].concat()
}

/// For `ld`, which reads only these. What a program builds against the drop-in must work without it.
fn sections(symbols: usize) -> Vec<u8> {
    let own_names = END + SECTIONS * SECTION_BYTES;
    // With the section that has its names, its first global symbol, and the size of an entry.
    let all: [_; SECTIONS] = [
        (SHT_NULL, 0, 0..0, [0; 3]),
        (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, CONSTRUCTOR..PAGE, [0; 3]),
        (SHT_STRTAB, SHF_ALLOC, NAMES..END, [0; 3]),
        (SHT_DYNSYM, SHF_ALLOC, SYMBOLS..SYMBOLS + SYMBOL_BYTES * symbols, [2, 1, SYMBOL_BYTES]),
        // Without the first entry, which names the probe.
        (SHT_DYNAMIC, SHF_ALLOC, DYNAMIC + 16..RELOCATIONS, [2, 0, 16]),
        (SHT_STRTAB, 0, own_names..own_names + SECTION_NAMES.len(), [0; 3]),
    ];
    let names = std::iter::once(0).chain(SECTION_NAMES.match_indices('.').map(|(at, _)| at));
    let headers = all.into_iter().zip(names).flat_map(|((kind, flags, at, [link, info, entry]), name)| {
        let (first, address) = (name | (kind as usize) << 32, if flags == 0 { 0 } else { at.start });
        words(&[first, flags as usize, address, at.start, at.len(), link | info << 32, 0, entry])
    });
    headers.chain(SECTION_NAMES.bytes()).collect()
}

fn dynamic_section(soname: usize, needed: usize) -> Vec<u8> {
    let entries = [
        (DT_NEEDED, needed),
        (DT_SONAME, soname),
        (DT_INIT, CONSTRUCTOR),
        (DT_FLAGS_1, DF_1_NODELETE as usize),
        (DT_HASH, HASH),
        (DT_SYMTAB, SYMBOLS),
        (DT_SYMENT, SYMBOL_BYTES),
        (DT_STRTAB, NAMES),
        (DT_STRSZ, NAME_BYTES),
        (DT_RELA, RELOCATIONS),
        (DT_RELASZ, 24),
        (DT_RELAENT, 24),
        (DT_NULL, 0),
    ];
    entries.iter().flat_map(|(tag, value)| words(&[*tag as usize, *value])).collect()
}

/// Passes the library's address, its dynamic section and its slots on to the probe.
fn constructor_code() -> Vec<u8> {
    let mut code = Vec::new();
    for (argument, target) in [0, DYNAMIC, SLOTS].into_iter().enumerate() {
        let distance = target.wrapping_sub(CONSTRUCTOR + code.len()) as u32;
        if IS_ARM {
            // adr x0, x1 or x2
            code.extend((0x1000_0000 | (distance >> 2 & 0x7_ffff) << 5 | argument as u32).to_le_bytes());
        } else {
            // lea rdi, rsi or rdx
            code.extend([0x48, 0x8d, [0x3d, 0x35, 0x15][argument]]);
            code.extend(distance.wrapping_sub(7).to_le_bytes());
        }
    }
    code.extend(jump(CONSTRUCTOR + code.len(), CONSTRUCTORS_SLOT));
    code
}

/// To the address in a later `slot`, with every argument as it is.
fn jump(at: usize, slot: usize) -> [u8; JUMP_BYTES] {
    let distance = (slot - at) as u64;
    // ldr x16 and br x16; or jmp, and two traps.
    if IS_ARM { 0xd61f_0200_5800_0010 | distance >> 2 << 5 } else { 0xcccc_0000_0000_25ff | (distance - 6) << 16 }
        .to_le_bytes()
}
