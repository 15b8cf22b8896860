//! Recordings of `bench/accuracy/programs/pytorch.py` on an H200. The counts of steps are the program's own.

use serde_json::{Value, json};

use super::recordings::{explain, only_slowdown};
use crate::support::{binary, project_file};

fn explained(change: &str, steps: u64) -> Value {
    explain(&format!("v2-h200-pytorch-{change}"), steps)
}

#[test]
fn a_slow_loader_a_larger_batch_and_a_second_job_are_told_apart() {
    for (change, steps, cause) in
        [("loader", 390, "host_blocked"), ("batch", 514, "more_work"), ("rival", 498, "device_contention")]
    {
        let report = explained(change, steps);
        let slowdown = only_slowdown(&report);
        assert_eq!(slowdown["causes"][0]["cause"], cause, "{slowdown:#}");
        assert_eq!(slowdown["causes"][0]["part"], if change == "loader" { "Host, not running" } else { "GPU kernels" });
    }
}

#[test]
fn a_recompile_is_a_hitch_and_a_steady_run_is_nothing() {
    for (change, steps, hitches) in [("recompile", 558, 1), ("none", 624, 0)] {
        let report = explained(change, steps);
        assert_eq!(json!([report["slowdowns"], report["frames"]["hitch_count"]]), json!([[], hitches]), "{change}");
    }
}

/// A loop of tiny kernels, most of which the probe tells of in batches. Its recording was cut short.
#[test]
fn batches_of_launches_in_long_steps_are_not_more_work() {
    let path = project_file("tests/recordings/v2-h200-pytorch-decode-rival.rec");
    let report: Value =
        serde_json::from_slice(&binary().arg("explain").arg(path).arg("--json=-").output().unwrap().stdout).unwrap();
    assert_eq!(only_slowdown(&report)["causes"][0]["cause"], "device_contention");
}

#[test]
fn a_name_that_the_user_typed_is_not_reworded() {
    for (flag, said) in [("--frame-kernel", "No kernel named frame was"), ("--frame-range", "starts with frame was")] {
        let recording = project_file("tests/recordings/v2-h200-pytorch-none.rec");
        let text = binary().arg("explain").arg(recording).args([flag, "frame"]).output().unwrap().stdout;
        assert!(String::from_utf8(text).unwrap().contains(said), "{flag}");
    }
}
