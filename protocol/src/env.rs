//! The environment variables that a probe reads.

/// The exporter's [`Address`](crate::Address); [`DEFAULT_ADDRESS`](crate::DEFAULT_ADDRESS) when unset.
pub const ADDRESS: &str = "ACCEL_EXPORTER_ADDRESS";
/// A second receiver of the same records: the private socket of `accel-exporter run`.
pub const RUN_ADDRESS: &str = "ACCEL_EXPORTER_RUN_ADDRESS";
/// The name to report, instead of the program's own.
pub const APP: &str = "ACCEL_EXPORTER_APP";
/// How many commands a second to time: a number, or `all`.
pub const TIMED_PER_SECOND: &str = "ACCEL_EXPORTER_TIMED_PER_SECOND";
/// `0` leaves queues as the program made them, so only those that it profiles itself are timed.
pub const FORCE_PROFILING: &str = "ACCEL_EXPORTER_FORCE_PROFILING";
/// The real OpenCL library that the drop-in forwards to, when it would not find it by itself.
pub const OPENCL_LIBRARY: &str = "ACCEL_EXPORTER_OPENCL_LIBRARY";
/// User ids, separated by commas. When it is set, a probe talks only to an exporter that one of them runs.
pub const TRUSTED_UIDS: &str = "ACCEL_EXPORTER_TRUSTED_UIDS";
/// NVIDIA's driver, `libcuda.so.1`, when it would not be found otherwise.
pub const CUDA_LIBRARY: &str = "ACCEL_EXPORTER_CUDA_LIBRARY";
/// How CUDA's kernels are timed: `events`, which is the default, or `cupti`.
pub const CUDA_TIMING: &str = "ACCEL_EXPORTER_CUDA_TIMING";
/// A frame is each NVTX range or Vulkan debug label whose name starts with this.
pub const FRAME_RANGE: &str = "ACCEL_EXPORTER_FRAME_RANGE";
/// `1` sends a budget of the other ranges too, so that a recording's frames can be chosen later.
pub const ALL_RANGES: &str = "ACCEL_EXPORTER_ALL_RANGES";

/// How the name of a drop-in's folder begins.
#[doc(hidden)]
pub const DROP_IN_FOLDER: &str = "driver-";

/// Of any release. A real driver's folder may be beside a copy of the probe too.
#[doc(hidden)]
pub fn holds_a_drop_in(folder: &std::path::Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(DROP_IN_FOLDER.as_bytes()))
        && folder.with_file_name("libaccel_probe.so").exists()
}
