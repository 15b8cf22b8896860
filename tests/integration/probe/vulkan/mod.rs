//! Vulkan programs (tests/probe/vulkan) behind the real loader: on a scripted driver, and on lavapipe.

mod lavapipe;
mod reports;
mod scripted;

use std::path::Path;

use super::lab::Lab;
use super::receiver::Heard;
use crate::support::{available, project_file, require, require_native};

const SUBMISSION: &str = "(submission)";
const SCRIPTED: &str = "export VK_DRIVER_FILES=$PWD/fake.json NODEVICE_SELECT=1";

/// With these of `loop`, `scenarios` and `fake_driver`.
pub fn lab(programs: &[&str]) -> Option<Lab> {
    let has_headers = || available(Path::new("/usr/include/vulkan/vulkan.h").exists(), "Vulkan's headers");
    let lab = Lab::empty().filter(|_| require_native() && require(&["glslangValidator"]) && has_headers())?;
    let mut build = std::process::Command::new(project_file("tests/probe/vulkan/build.sh"));
    assert!(build.args(programs).current_dir(lab.path("")).status().unwrap().success());
    Some(lab)
}

/// Of each timing, in whole microseconds.
fn durations(heard: &Heard, name: &str) -> Vec<u64> {
    heard.operations[name].timings.iter().map(|timing| (timing.duration.unwrap() + 500) / 1000).collect()
}
