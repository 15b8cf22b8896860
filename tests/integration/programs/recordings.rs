//! The recording format, and real runs on an NVIDIA H100, which every release must open whole.

use std::io::Read;
use std::time::{Duration, SystemTime};

use accel_exporter::explain::{Note, Report};
use accel_exporter::pipeline::Pipeline;
use accel_exporter::recording::{MAGIC, Reader};
use accel_exporter::simulation::Scenario;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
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

/// A file of format 2, with `edit` applied to its entries.
fn explain_edited(edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> Report {
    let (mut file, mut bytes) = (Vec::new(), Vec::new());
    Scenario::phone_story(20, 40).record(&mut file).unwrap();
    MultiGzDecoder::new(&file[MAGIC.len() + 1..]).read_to_end(&mut bytes).unwrap();
    let mut rest = &bytes[..];
    let mut entries: Vec<Vec<u8>> = Vec::new();
    while let Ok((entry, after)) = postcard::take_from_bytes(rest) {
        entries.push(entry);
        rest = after;
    }
    edit(&mut entries);
    let mut edited = GzEncoder::new([MAGIC, &[2]].concat(), Compression::fast());
    entries.iter().for_each(|entry| _ = postcard::to_io(entry, &mut edited).unwrap());
    Pipeline::replay(&edited.finish().unwrap()[..], None).unwrap().explain()
}

#[test]
fn what_a_later_release_adds_is_passed_over() {
    let report = explain_edited(|entries| {
        entries.iter_mut().for_each(|entry| entry.extend(b"a new field"));
        [0, 30].into_iter().for_each(|place| entries.insert(place, b"\x64 a new kind of entry".into()));
    });
    assert_eq!(report.frames.count, 40);
    assert!(matches!(report.notes.as_slice(), [Note::EntriesSkipped { count: 2, .. }]), "{:?}", report.notes);
    let cut_short = explain_edited(|entries| entries[30].truncate(1));
    assert_eq!(cut_short.notes, [Note::RecordingDamaged]);
}

#[test]
fn a_recording_has_its_date_and_host_but_no_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = binary();
    run.current_dir(&folder).env("TOKEN", "hunter2").args([
        "run",
        "--record=run.rec",
        "--",
        "true",
        "--password=hunter2",
    ]);
    let (before, _, after) = (SystemTime::now(), run.output().unwrap(), SystemTime::now());
    let (file, mut bytes) = (std::fs::read(folder.path().join("run.rec")).unwrap(), Vec::new());
    let header = Reader::open(&file[..]).unwrap().header.unwrap();
    assert!((before..after).contains(&header.start.date_of(header.start.at)));
    assert_eq!(header.exporter_version, env!("CARGO_PKG_VERSION"));
    assert_eq!(header.host, std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim());
    MultiGzDecoder::new(&file[MAGIC.len() + 1..]).read_to_end(&mut bytes).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));

    let started_at = explain_edited(|_| ()).started_at.unwrap();
    assert!((before..SystemTime::now() + Duration::from_secs(1)).contains(&started_at));
    assert_eq!(explain("v1-h100-rival", 2000)["started_at"], Value::Null);
}

/// Programs whose first seconds are unlike the rest. The first ran on PoCL; the others are scripted.
#[test]
fn a_stage_with_a_pattern_of_its_own_hides_no_slowdown() {
    for name in ["warm-up-shares-a-kernel", "set-up-then-slow-frames", "tear-down", "late-timings"] {
        let output = binary()
            .arg("explain")
            .arg(project_file(&format!("tests/recordings/v1-{name}.rec")))
            .arg("--json=-")
            .output();
        let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        let seconds = |field| only_slowdown(&report)[field].as_f64().unwrap();
        assert!((seconds("after_seconds") / seconds("before_seconds") - 2.0).abs() < 0.05, "{name}: {report:#}");
    }
}
