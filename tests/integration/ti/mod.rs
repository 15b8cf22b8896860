//! TI Jacinto boards: simulated firmware, the text feed, the feeder, and the report.

mod explain;
mod feed;
mod firmware;
mod kernel;
mod rpmsg;

use std::path::Path;
use std::process::Command;

use crate::support::{Scrape, project_file};

const LOAD: &str = "accel_device_utilization_ratio";

fn load(scrape: &Scrape, core: &str) -> Option<f64> {
    scrape.value(LOAD, &[("device", core)])
}

fn is_near(value: Option<f64>, expected: f64, tolerance: f64) -> bool {
    value.is_some_and(|value| (value - expected).abs() <= expected.abs() * tolerance)
}

#[track_caller]
fn assert_value(scrape: &Scrape, name: &str, labels: &[(&str, &str)], expected: f64) {
    let value = scrape.value(name, labels);
    assert!(is_near(value, expected, 1e-3), "{name}{labels:?} is {value:?}, not {expected}");
}

fn compile(source: &str, output: &Path, flags: &[&str]) {
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Wextra", "-Werror"]).arg(project_file(source)).arg("-o").arg(output).args(flags);
    assert!(compiler.status().unwrap().success());
}
