//! CUDA programs on a scripted driver (tests/probe/cuda).

mod commands;
mod cupti;
mod hazards;
mod reach;
mod reports;

use super::lab::Lab;
use super::receiver::Heard;

const ON_THE_PATH: &str = "export LD_LIBRARY_PATH=$PWD/driver";

/// With the driver in `driver/`, `./linked` and `./runtime`. `release` is `OLD`, `CURRENT` or `NEWER`.
fn lab(release: &str) -> Option<Lab> {
    let (lab, release) = (Lab::empty()?, format!("-D{release}"));
    build_driver(&lab, "driver", &release);
    lab.build("cuda/linked.c", "linked", &[&release, "-Wl,-z,now", "driver/libcuda.so.1"]);
    lab.build("cuda/runtime.c", "runtime", &[]);
    Some(lab)
}

fn build_driver(lab: &Lab, folder: &str, release: &str) {
    lab.build(
        "cuda/fake_driver.c",
        &format!("{folder}/libcuda.so.1"),
        &[release, "-shared", "-Wl,-soname,libcuda.so.1"],
    );
}

/// The driver prints any harm, so that the output would differ.
#[track_caller]
fn run_unchanged(line: &str) -> Option<Heard> {
    Some(lab("CURRENT")?.run_unchanged_after(ON_THE_PATH, line))
}

#[track_caller]
fn report(lab: &Lab, setup: &str, line: &str) -> (String, serde_json::Value) {
    lab.report(&format!("{ON_THE_PATH}\n{setup}"), line)
}

/// A stall of the test's machine can spoil one timing, but not most.
#[track_caller]
fn assert_lasts(heard: &Heard, name: &str, microseconds: u64) {
    let mut durations: Vec<_> = heard.operations[name].timings.iter().filter_map(|timing| timing.duration).collect();
    durations.sort_unstable();
    assert!((durations[durations.len() / 2] / 1000).abs_diff(microseconds) <= microseconds / 20, "{durations:?}");
}
