//! Whether CUDA programs would be timed. It reads the driver's file and loads nothing, so no GPU is woken.

use super::{Diagnosis, Status};
use crate::hardware::Advice;
use crate::launcher;

pub fn examine() -> Diagnosis {
    let (status, detail) = match launcher::cuda_driver() {
        Some(_) if !launcher::can_inject() => (Status::Off, "this build has no probe for this system".into()),
        Some(driver) => (Status::Found, format!("driver {}", driver.canonicalize().unwrap_or(driver).display())),
        None => (Status::Absent, "no libcuda.so.1 in LD_LIBRARY_PATH or the system's folders".into()),
    };
    let is_missing = status == Status::Absent && std::path::Path::new("/dev/nvidiactl").exists();
    let advice = is_missing.then(|| Advice {
        problem: "there is an NVIDIA GPU, but CUDA programs would not be timed".into(),
        fix:
            "name the driver's libcuda.so.1 in ACCEL_EXPORTER_CUDA_LIBRARY; a container needs the `compute` capability"
                .into(),
    });
    Diagnosis { name: "cuda", status, details: vec![detail], advice: advice.into_iter().collect() }
}
