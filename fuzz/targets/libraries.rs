//! What is read of a program's libraries: a CUDA kernel's symbol, `ld.so.cache`, and the driver's exports.
#![no_main]

#[expect(dead_code, reason = "only the demangling is fuzzed")]
#[path = "../../probe/src/cuda/names.rs"]
mod names;

#[path = "../../src/launcher/drop_in.rs"]
mod drop_in;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use accel_fuzz::{scratch, seed};
use accel_protocol::ld_cache;

const DRIVER: &str = "libcuda.so.1";
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| scratch("libraries").join(DRIVER));

libfuzzer_sys::fuzz_target!(init: seed("libraries", inputs()), |bytes: &[u8]| {
    let name = names::readable(bytes);
    assert!(name.len() <= 107 || name == String::from_utf8_lossy(bytes), "a cut name and its hash: {name}");

    for path in ld_cache::paths(bytes, DRIVER) {
        let listed = [path.as_os_str().as_bytes(), b"\0"].concat();
        assert!(bytes.windows(listed.len()).any(|part| part == listed), "{path:?}");
    }

    if let Some(functions) = Some(bytes).filter(|bytes| bytes.starts_with(b"\x7fELF")).and_then(functions_of)
        && let Some(stand_in) = drop_in::write(DRIVER, "attach", "probe.so", &functions)
    {
        assert_eq!(functions_of(&stand_in), Some(functions));
    }
});

fn functions_of(library: &[u8]) -> Option<Vec<String>> {
    std::fs::write(&*LIBRARY, library).unwrap();
    drop_in::functions_of(&LIBRARY)
}

fn inputs() -> [Vec<u8>; 5] {
    let numbers = |numbers: &[u32]| Vec::from_iter(numbers.iter().flat_map(|number| number.to_ne_bytes()));
    // One entry, with the offsets of its name and its path.
    let table = numbers(&[1, 0, 0, 0, 0, 0, 0, 0, 77, 72, 0, 0, 0]);
    let cache = [&b"glibc-ld.so.cache1.1"[..], &table, b"/lib/libcuda.so.1\0"].concat();
    assert_eq!(ld_cache::paths(&cache, DRIVER).len(), 1, "a seed is not understood");
    [
        cache,
        small_library(),
        b"_ZN2ns5scaleIfLi3EEEvPT_".into(),
        b"_ZN12_GLOBAL__N_16hiddenEv".into(),
        b"_ZN2at6native29vectorized_elementwise_kernelILi4EZZZNS0_18GeluCUDAKernelImplERNS_18TensorIteratorBaseE\
          NS0_8GeluTypeEENKUlvE0_clEvENKUlvE0_clEvEUlfE_St5arrayIPcLm2EEEEviT0_T1_"
            .into(),
    ]
}

/// A drop-in is too long for an input, so this has only its header, and sections for a symbol and its name.
fn small_library() -> Vec<u8> {
    let whole = drop_in::write(DRIVER, "attach", "probe.so", &["cuInit".into()]).unwrap();
    let counts = 64 << 16 | 3 << 32;
    let no_section = [0; 8];
    let [names, symbols] = [[3 << 32, 0, 0, 280, 8, 0, 0, 0], [11 << 32, 0, 0, 256, 24, 1, 0, 24]];
    let cu_init = [1 | 0x12 << 32 | 1 << 48, 0, 0];
    let words: Vec<u64> = [&[0, 64, 64 << 32, counts][..], &no_section, &names, &symbols, &cu_init].concat();
    let words = words.into_iter().flat_map(u64::to_le_bytes);
    let library = Vec::from_iter(whole[..32].iter().copied().chain(words).chain(*b"\0cuInit\0"));
    assert_eq!(functions_of(&library), Some(vec!["cuInit".into()]), "a seed is not understood");
    library
}
