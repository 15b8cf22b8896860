//! Recordings of the camera example on PoCL, with a real cause brought on at frame 120 of 260.

use serde_json::Value;

use super::recordings::{explain, only_slowdown};

const FRAMES: u64 = 260;
const ONSET: u64 = 120;

#[track_caller]
fn assert_named(recording: &str, cause: &str) {
    let report = explain(recording, FRAMES);
    let slowdown = only_slowdown(&report);
    assert_eq!(slowdown["causes"][0]["cause"], cause, "{slowdown:#}");
    assert!(slowdown["first_frame"].as_u64().unwrap().abs_diff(ONSET) <= 5, "{slowdown:#}");
}

#[test]
fn cpu_hogs_started_midway() {
    assert_named("v1-pocl-hogs", "cpu_contention");
}

#[test]
fn a_cgroup_quota() {
    assert_named("v1-pocl-quota", "quota");
}

#[test]
fn a_growing_range() {
    assert_named("v1-pocl-larger-range", "more_work");
}

#[test]
fn more_passes_on_the_host() {
    assert_named("v1-pocl-more-passes", "host_work");
}

#[test]
fn synchronous_disk_writes_between_kernels() {
    assert_named("v1-pocl-disk-writes", "host_blocked");
}

#[test]
fn a_steady_run_beside_a_busy_neighbour() {
    assert_eq!(explain("v1-pocl-busy-neighbour", FRAMES)["slowdowns"], Value::Array(Vec::new()));
}
