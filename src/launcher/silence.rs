//! Why a program reported nothing, as far as its file tells, or no times.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use accel_protocol::app_name;
use rustix::fs::Mode;
use rustix::process::{getegid, geteuid};

use super::{Budget, ProbeSettings, apis, unpack};

/// The names of a program's libraries and symbols are near its start.
const READ_BYTES: u64 = 16 << 20;
/// The name of its dynamic linker is in its first page.
const FIRST_PAGE: usize = 4096;
/// They start a command in a new environment.
const WRAPPERS: [&str; 9] = ["sudo", "su", "doas", "ssh", "docker", "podman", "flatpak", "snap", "systemd-run"];

/// One or two sentences on a run with no command. `connected` is whether any probe said hello.
pub fn why_silent(program: &OsStr, arguments: &[OsString], connected: bool) -> String {
    let name = Path::new(program).file_name().unwrap_or(program).to_string_lossy();
    if connected {
        return "The probe was loaded, but the program enqueued no kernel or transfer, or was killed within 50 ms of its \
                first one."
            .to_owned();
    }
    if !unpack::can_inject() {
        return "This build cannot put the probe into a program: it has none embedded, or runs on Android. Build the \
                probe as libOpenCL.so for this system, and put its folder in LD_LIBRARY_PATH."
            .to_owned();
    }
    if WRAPPERS.contains(&&*name) {
        return format!(
            "{name} starts its command in a new environment, without the probe. Put `accel-exporter run` inside it."
        );
    }
    let file = locate(program);
    if file.as_deref().is_some_and(gains_privileges) {
        return "The program is set-user-ID or set-group-ID or has file capabilities, so the system loads no probe into it. \
                Run a plain copy of it."
            .to_owned();
    }
    let own = std::env::current_exe().map(|own| start_of(&own)).unwrap_or_default();
    let files = file.as_deref().into_iter().chain(script(program, arguments));
    reason_in(&files.flat_map(start_of).collect::<Vec<_>>(), &own).to_owned()
}

/// For a run whose kernels, of this API, were counted and never timed.
pub fn why_untimed(settings: &ProbeSettings, api: &str) -> String {
    let why = match api {
        _ if settings.timed_per_second == Budget::PerSecond(0) => "--timed-per-second is 0. Raise it",
        "opencl" if !settings.force_profiling => "the program profiles no queue. Leave out --no-force-profiling",
        "opencl" => "the driver gave no times, or the program never waited for a kernel. End it with clFinish",
        "cuda" => "they failed, or ran beside a capture, or the program never waited for one. Have it synchronize",
        _ => "its queues have no timestamps (see timestampValidBits in `vulkaninfo`), or it never waited for them",
    };
    format!("Launches were counted, but none was timed: {why}.")
}

/// What an interpreter runs tells more than its own file.
fn script<'a>(program: &OsStr, arguments: &'a [OsString]) -> Option<&'a Path> {
    let line = [program.into(), arguments.join(OsStr::new("\0"))].join(OsStr::new("\0"));
    let name = app_name::from_command_line(line.as_encoded_bytes())?;
    arguments.iter().map(Path::new).find(|path| path.ends_with(&name) && path.is_file())
}

fn locate(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(program.into());
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn gains_privileges(file: &Path) -> bool {
    let changes_user = std::fs::metadata(file).is_ok_and(|file| {
        (file.mode() & Mode::SUID.bits() != 0 && file.uid() != geteuid().as_raw())
            || (file.mode() & Mode::SGID.bits() != 0 && file.gid() != getegid().as_raw())
    });
    changes_user || (!geteuid().is_root() && rustix::fs::getxattr(file, "security.capability", &mut [0; 64]).is_ok())
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(READ_BYTES).read_to_end(&mut bytes));
    bytes
}

/// The word size and the processor.
fn architecture(file: &[u8]) -> Option<[u8; 3]> {
    let header: &[u8; 20] = file.first_chunk()?;
    header.starts_with(b"\x7fELF").then_some([header[4], header[18], header[19]])
}

fn reason_in(program: &[u8], own: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(program);
    let first_page = String::from_utf8_lossy(&program[..program.len().min(FIRST_PAGE)]);
    match architecture(program) {
        Some(theirs) if architecture(own).is_some_and(|ours| ours != theirs) => {
            "The program is built for another processor or word size than the probe. Use an exporter that is built for the same."
        }
        Some(_) if !first_page.contains("/ld") => {
            "The program is linked statically, so no library can be loaded into it. Link it dynamically."
        }
        _ => apis::ALL.iter().find_map(|api| (api.why_silent)(&text)).unwrap_or_else(|| {
            if text.contains("libamdhip") {
                return "The program seems to use HIP. The probe times only OpenCL, CUDA and Vulkan.";
            }
            "No process made an OpenCL queue, a CUDA launch or a Vulkan device. Either the program does not use OpenCL, \
             CUDA or Vulkan, or it starts the process that does without the probe's variables, or in another container. \
             `accel-exporter doctor` lists the drivers that it finds."
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::reason_in;

    fn elf(machine: u8, rest: &str) -> Vec<u8> {
        [b"\x7fELF\x02".as_slice(), &[0; 13], &[machine, 0], rest.as_bytes()].concat()
    }

    #[test]
    fn the_file_gives_the_reason() {
        for (program, reason) in [
            (elf(183, "/lib/ld-linux clGetPlatformIDs"), "another processor"),
            (elf(62, "clGetPlatformIDs"), "statically"),
            (elf(62, "/lib/ld-linux libcuda.so libOpenCL.so.1"), "made no"),
            (elf(62, "/lib/ld-linux libcudart.so.12"), "CUDA"),
            (elf(62, "/lib/ld-linux libvulkan.so.1"), "vulkaninfo"),
            (Vec::new(), "does not use OpenCL"),
        ] {
            assert!(reason_in(&program, &elf(62, "")).contains(reason), "{reason}");
        }
    }
}
