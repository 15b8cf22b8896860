//! Recordings of the camera example on PoCL, with a real cause brought on at frame 120 of 260.

use std::time::Duration;

use accel_exporter::explain::Cause;
use accel_exporter::model::{Event, ThreadUsage, Time};
use accel_exporter::pipeline::Pipeline;
use serde_json::Value;

use super::recordings::{explain, only_slowdown};
use super::script::{FLAT_OUT, Script, Step};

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

/// Scripted. The thread spins in its waits, so it uses a whole CPU throughout.
#[test]
fn host_work_that_takes_the_place_of_a_spin() {
    let (pipeline, script) = (Pipeline::whole_run(None), Script::new(1000));
    let end = script
        .play(&pipeline, |frame, _| if frame < 500 { FLAT_OUT } else { Step { cpu: 10.5, kernel: 0.1, ..FLAT_OUT } });
    let period = Duration::from_millis(100);
    for since in (0..end.0).step_by(period.as_nanos() as usize).map(Time) {
        let usage = ThreadUsage { since, at: since + period, process_cpu: period, ..Default::default() };
        pipeline.add_events(script.program, &[Event::Threads(usage)]);
    }
    let causes = &pipeline.finish().explain().slowdowns[0].causes;
    assert_eq!(causes.iter().map(|finding| finding.cause).collect::<Vec<_>>(), [Cause::HostWork]);
}
