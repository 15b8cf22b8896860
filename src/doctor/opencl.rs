//! The OpenCL loader, platforms and devices. A child process lists them, since a broken driver can hang or crash.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, device_type_text};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;
use procfs::process::{MMapPath, Process};
use serde::{Deserialize, Serialize};

use super::{Diagnosis, Status};
use crate::hardware::Advice;
use crate::text::{messages_of, send_message};

/// One line of the child's output. Each is written as soon as it is known, so a hang shows where it was.
#[derive(Serialize, Deserialize)]
enum Listed {
    NoLoader,
    Loader(PathBuf),
    Platform(String),
    Device(String),
    Error(String),
}

/// The child's side.
pub fn list(mut out: impl Write) -> io::Result<()> {
    let mut tell = |item: Listed| send_message(&mut out, &item);
    let platforms = match get_platforms() {
        Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => return tell(Listed::NoLoader),
        Err(error) if error.0 == CL_PLATFORM_NOT_FOUND_KHR => Vec::new(),
        Err(error) => return tell(Listed::Error(error.to_string())),
        Ok(platforms) => platforms,
    };
    loader().map_or(Ok(()), |path| tell(Listed::Loader(path)))?;
    for platform in platforms {
        let (name, version) = (platform.name().unwrap_or_default(), platform.version().unwrap_or_default());
        tell(Listed::Platform(format!(
            "{name}, {}",
            version.split_whitespace().take(4).collect::<Vec<_>>().join(" ")
        )))?;
        for device in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(Device::new) {
            let kind = device_type_text(device.dev_type().unwrap_or_default()).trim_start_matches("CL_DEVICE_TYPE_");
            let (name, driver) = (device.name().unwrap_or_default(), device.driver_version().unwrap_or_default());
            tell(Listed::Device(format!("{name} ({kind}, driver {driver})")))?;
        }
    }
    Ok(())
}

fn loader() -> Option<PathBuf> {
    let is_loader =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libOpenCL.so"));
    Process::myself().ok()?.maps().ok()?.into_iter().find_map(|map| match map.pathname {
        MMapPath::Path(path) if is_loader(&path) => Some(path),
        _ => None,
    })
}

/// `child` is a command that calls `list`.
pub fn examine(child: Command, patience: Duration) -> Diagnosis {
    let (items, trouble) = gather(child, patience).unwrap_or_else(|error| (Vec::new(), Some(error.to_string())));
    let mut diagnosis = Diagnosis { name: "opencl", status: Status::Absent, details: Vec::new(), advice: Vec::new() };
    let mut advise =
        |problem: &str, fix: &str| diagnosis.advice.push(Advice { problem: problem.into(), fix: fix.into() });
    for item in &items {
        match item {
            Listed::NoLoader => advise(
                "no libOpenCL.so.1 can be loaded; hardware readings do not need one",
                "install the loader and your device's driver (Debian: sudo apt install ocl-icd-libopencl1)",
            ),
            Listed::Loader(path) => {
                let layers = if takes_layers(path) {
                    "takes layers"
                } else {
                    "ignores layers, so use `accel-exporter run` or `env`"
                };
                diagnosis.details.push(format!("loader {} {layers}", path.display()));
            }
            Listed::Platform(platform) => diagnosis.details.push(format!("platform {platform}")),
            Listed::Device(device) => {
                diagnosis.status = Status::Found;
                diagnosis.details.push(format!("  device {device}"));
            }
            Listed::Error(error) => diagnosis.details.push(format!("platforms cannot be listed: {error}")),
        }
    }
    if let Some(trouble) = trouble {
        diagnosis.status = Status::Failed;
        advise(&trouble, "find the broken driver: name one file of /etc/OpenCL/vendors at a time in OCL_ICD_VENDORS");
    } else if diagnosis.status == Status::Absent && !matches!(items[..], [Listed::NoLoader]) {
        advise(
            "the loader finds no device",
            "install your device's OpenCL driver, which adds a file to /etc/OpenCL/vendors (for the CPU: sudo apt \
             install pocl-opencl-icd); a GPU also needs the render group: sudo usermod -aG render $USER",
        );
    }
    diagnosis
}

fn takes_layers(loader: &Path) -> bool {
    let variable = b"OPENCL_LAYERS";
    std::fs::read(loader).is_ok_and(|code| code.windows(variable.len()).any(|window| window == variable))
}

/// The items, and what kept the child from finishing.
fn gather(mut command: Command, patience: Duration) -> io::Result<(Vec<Listed>, Option<String>)> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let receiver = messages_of(&mut child)?;
    let (deadline, mut items) = (Instant::now() + patience, Vec::new());
    loop {
        match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(item) => items.push(item),
            Err(RecvTimeoutError::Disconnected) => {
                let status = child.wait()?;
                return Ok((items, (!status.success()).then(|| format!("a driver crashed ({status})"))));
            }
            Err(RecvTimeoutError::Timeout) => {
                // Not waited for: it may be stuck in the kernel.
                child.kill()?;
                return Ok((items, Some(format!("a driver gave no answer in {patience:?}"))));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::{Status, examine};

    fn report(script: &str, patience: Duration) -> String {
        let mut child = Command::new("sh");
        child.args(["-c", script]);
        let diagnosis = examine(child, patience);
        assert_eq!(diagnosis.status, Status::Failed);
        diagnosis.to_string()
    }

    #[test]
    fn a_driver_that_hangs_is_given_up() {
        assert!(report("exec sleep 600", Duration::from_millis(100)).contains("no answer in 100ms"));
    }

    #[test]
    fn a_crash_keeps_what_was_listed_before_it() {
        let text = report(r#"echo noise; echo '{"Platform":"Good\u001b[2J"}'; exit 139"#, Duration::from_secs(90));
        assert!(text.contains(r"platform Good\u{1b}[2J") && text.contains("crashed"), "{text}");
    }
}
