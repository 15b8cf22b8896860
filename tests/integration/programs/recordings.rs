//! Recordings of real runs on an NVIDIA H100, which every release must open whole.

use serde_json::Value;

use crate::support::{binary, project_file};

pub fn explain(name: &str, frames: u64) -> Value {
    let path = project_file(&format!("tests/recordings/{name}.rec"));
    let output = binary().arg("explain").arg(path).arg("--json=-").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&report["frames"]["count"], &report["notes"]), (&frames.into(), &Value::Array(Vec::new())));
    report
}

pub fn only_slowdown(report: &Value) -> &Value {
    let [slowdown] = report["slowdowns"].as_array().unwrap().as_slice() else { panic!("{report:#}") };
    slowdown
}

/// A compute-heavy loop that reaches the power cap after 0.06 s. By its own clock, frames took 2.72 ms and then 3.10.
#[test]
fn a_power_cap_is_named() {
    let report = explain("v1-h100-power-cap", 2250);
    let slowdown = only_slowdown(&report);
    assert_eq!((&slowdown["causes"][0]["cause"], &slowdown["ongoing"]), (&"power".into(), &true.into()));
    assert_eq!(slowdown["causes"][0]["component"], report["kernels"][0]["device"]);
    assert!(slowdown["first_frame"].as_u64().unwrap().abs_diff(20) <= 2);
    for (field, milliseconds) in [("before_seconds", 2.72), ("after_seconds", 3.10)] {
        assert!((slowdown[field].as_f64().unwrap() * 1e3 - milliseconds).abs() < 0.04, "{slowdown:#}");
    }
}

/// A memory-bound loop under the same cap: the clock fell by a tenth, and frames stayed at 0.73 ms.
#[test]
fn a_throttle_that_cost_nothing_is_not_blamed() {
    let report = explain("v1-h100-memory-bound", 9564);
    assert_eq!(report["slowdowns"], Value::Array(Vec::new()));
    assert_eq!(
        (&report["throttles"][0]["reason"], &report["throttles"][0]["throughout"]),
        (&"power".into(), &true.into())
    );
}

/// The camera example, joined for 7 s by another program that also drove the card into its power cap.
#[test]
fn another_program_on_the_gpu_is_named() {
    let report = explain("v1-h100-rival", 2000);
    let slowdown = only_slowdown(&report);
    assert_eq!((&slowdown["causes"][0]["cause"], &slowdown["ongoing"]), (&"device_contention".into(), &false.into()));
    assert!(slowdown["causes"][0]["evidence"][0].as_str().unwrap().starts_with("power_cap's use of"));
}
