//! OpenCL: a loader layer, a preloaded library and a drop-in, all at once.

use super::api::{Api, PROBE};

static SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));
const PRELOAD: &str = "libaccel_preload.so";
const DROP_IN: &str = "libOpenCL.so.1";

pub static API: Api = Api {
    // Two copies and not links, so that the two shims are loaded apart and each finds its own way on.
    files: &[(PRELOAD, SHIM), (DROP_IN, SHIM)],
    links: &[("libOpenCL.so", DROP_IN)],
    // Ours has to be first: ocl-icd 2.3.1 hands only the first layer on to child processes.
    variables: &[("OPENCL_LAYERS", PROBE), ("LD_PRELOAD", PRELOAD)],
    defaults: &[],
    drop_in: None,
    why_silent: |program| why_silent(program, has_driver()),
};

fn has_driver() -> bool {
    std::fs::read_dir("/etc/OpenCL/vendors").is_ok_and(|mut drivers| drivers.next().is_some())
        || ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].iter().any(|name| std::env::var_os(name).is_some())
}

fn why_silent(program: &str, has_driver: bool) -> Option<&'static str> {
    ["clGetPlatformIDs", "libOpenCL", "pyopencl"].iter().find(|word| program.contains(**word))?;
    Some(if has_driver {
        "The program knows OpenCL but made no queue that the probe saw. It may have found no device (try `clinfo`), \
         taken a path without OpenCL, opened a vendor's library by its full path, or added a seccomp filter \
         before its first queue, after which the probe stays silent so as not to be killed."
    } else {
        "The program made no OpenCL queue, and no OpenCL driver is installed: /etc/OpenCL/vendors is empty. Install \
         the device's, or pocl-opencl-icd for the CPU."
    })
}

#[cfg(test)]
mod tests {
    use super::why_silent;

    #[test]
    fn a_missing_driver_is_named() {
        assert!(why_silent("/lib/ld-linux libOpenCL.so.1", false).unwrap().contains("no OpenCL driver"));
        assert!(why_silent("#!/usr/bin/python3\nimport pyopencl", true).unwrap().contains("clinfo"));
    }
}
