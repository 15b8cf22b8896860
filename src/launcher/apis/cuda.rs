//! CUDA: a drop-in `libcuda.so.1`, only where there is a driver for it to stand for.

use std::path::PathBuf;

use accel_protocol::{env, ld_cache};

use super::api::{Api, DropIn};

/// It names the one library that hears NVTX's ranges.
pub const RANGES: &str = "NVTX_INJECTION64_PATH";
const DRIVER: &str = "libcuda.so.1";
const DROP_IN: DropIn = DropIn { names: [DRIVER, "libcuda.so"], constructor: "accel_probe_cuda_loaded", candidates };

pub static API: Api = Api {
    files: &[],
    links: &[],
    variables: &[],
    defaults: &[],
    drop_in: Some(DROP_IN),
    why_silent: |program| why_silent(program, || cuda_driver().is_some()),
};

/// The file that the drop-in would stand for.
pub fn cuda_driver() -> Option<PathBuf> {
    DROP_IN.write().map(|(driver, _)| driver)
}

/// In the dynamic linker's order.
fn candidates() -> Vec<PathBuf> {
    if let Some(chosen) = std::env::var_os(env::CUDA_LIBRARY).filter(|path| !path.is_empty()) {
        return vec![chosen.into()];
    }
    let listed = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let listed = std::env::split_paths(&listed).filter(|folder| *folder != *"" && !env::holds_a_drop_in(folder));
    let cached = ld_cache::paths(&std::fs::read(ld_cache::FILE).unwrap_or_default(), DRIVER);
    let usual =
        [&format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH), "/usr/lib64", "/usr/lib"].map(PathBuf::from);
    let file = |folder: PathBuf| folder.join(DRIVER);
    listed.map(file).chain(cached).chain(usual.map(file)).collect()
}

fn why_silent(program: &str, has_driver: impl Fn() -> bool) -> Option<&'static str> {
    let imports = ["torch", "jax", "cupy", "triton"].map(|name| [format!("import {name}"), format!("from {name}")]);
    let mut words = imports.iter().flatten().map(String::as_str).chain(["libcuda", "cudaLaunchKernel"]);
    words.find(|word| program.contains(word))?;
    Some(if has_driver() {
        "The program knows CUDA but gave the GPU no command that the probe saw. It may have found no GPU (try \
         `nvidia-smi`), run on the CPU, opened the driver by its full path, or put the driver's folder before the \
         probe's in LD_LIBRARY_PATH."
    } else {
        "The program knows CUDA, but NVIDIA's driver was not found. Install it, or name its libcuda.so.1 in \
         ACCEL_EXPORTER_CUDA_LIBRARY; unless that is set, LD_LIBRARY_PATH and the system's folders are searched."
    })
}
