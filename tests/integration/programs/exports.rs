//! `--trace` and `--csv`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::process::Stdio;

use accel_exporter::model::{Event, ProgramId};
use accel_exporter::simulation::Scenario;
use accel_protocol::{DeviceKind, Message, OperationKind, Record};
use serde_json::json;
use tempfile::TempDir;

use super::script::record;
use crate::support::{
    Perfetto, binary, camera_pipeline, project_file, read_json, released, require_native, require_pocl,
};

const SLICES: &str = "slice JOIN track ON track.id = track_id";

/// Its standard output.
#[track_caller]
fn exporter(folder: &TempDir, line: &str) -> Vec<u8> {
    let output = binary().current_dir(folder).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn rows(csv: &[u8]) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv).deserialize().map(Result::unwrap).collect()
}

fn phone() -> TempDir {
    let folder = TempDir::new().unwrap();
    Scenario::phone_story(75, 160).record(&mut File::create(folder.path().join("rec")).unwrap()).unwrap();
    folder
}

/// Three marked frames. Each command is its queue, its enqueue on the host's clock, its start on the device's, and its length.
fn recorded(name: &str, commands: &[(Option<u32>, u64, u64, u64)]) -> TempDir {
    let mut records = vec![
        Record::Device { id: 0, name: "GPU".into(), vendor: "".into(), kind: DeviceKind::Gpu, pci: None },
        Record::Operation { id: 0, device: 0, kind: OperationKind::Kernel(name.into()) },
    ];
    records.extend((1..5).map(|frame| Record::FrameMark { at: frame * 1_000_000 }));
    let commands = commands.iter().map(|&(queue, enqueued_at, start, length)| {
        let (wait, duration, device_start) = (Some(10), Some(length), Some(start));
        let timing = Record::Timing { operation: 0, enqueued_at, wait, duration, device_start, weight: 4, work: 64 };
        Event::Probe(queue.map_or(timing.clone().into(), |queue| Message::OnQueue { timing, queue }))
    });
    let events =
        [Event::Started { app: name.into() }].into_iter().chain(records.into_iter().map(Event::from)).chain(commands);
    let folder = TempDir::new().unwrap();
    record(&folder.path().join("rec"), |pipeline| pipeline.add_events(ProgramId(1), &Vec::from_iter(events)));
    folder
}

#[test]
fn perfetto_finds_frames_commands_throttles_clocks_and_temperatures_on_one_axis() {
    let Some(perfetto) = Perfetto::find() else { return };
    let folder = phone();
    let trace = exporter(&folder, "explain rec --json json --trace -");
    let report = read_json(&folder.path().join("json"));
    let clock = "counter JOIN counter_track t ON t.id = track_id WHERE t.name = 'cpu7 clock' AND unit = 'Hz'";
    let [frames, kernels, cap, slowdown, fall, temperatures] = perfetto.rows(
        &trace,
        [
            ("ts, dur, EXTRACT_ARG(arg_set_id, 'debug.kernels')", "slice WHERE name = 'Frame' ORDER BY ts"),
            ("slice.name, count(*)", &format!("{SLICES} WHERE track.name GLOB 'Lane *' GROUP BY slice.name")),
            ("ts", &format!("{SLICES} WHERE track.name = 'policy7 cap'")),
            ("ts", "slice WHERE name = 'Slowdown'"),
            ("min(ts)", &format!("{clock} AND value < 1.4e9")),
            ("count(*) > 0", "counter JOIN counter_track t ON t.id = track_id WHERE unit = '°C' AND value > 20"),
        ],
    );
    assert_eq!(report["frames"]["count"], frames.as_array().unwrap().len());
    assert!(frames[100][1].as_u64() > Some(100_000_000) && frames[100][2].as_f64() > Some(0.01), "{}", frames[100]);
    for kernel in report["kernels"].as_array().unwrap() {
        assert!(kernels.as_array().unwrap().contains(&json!([kernel["name"], kernel["timed"]])), "{kernels}");
    }
    assert!(kernels.as_array().unwrap().iter().any(|row| row[0] == report["transfers"][0]["direction"]));
    for event in [cap, slowdown, fall] {
        assert!(event[0][0].as_u64().unwrap().abs_diff(frames[75][0].as_u64().unwrap()) < 200_000_000, "{event}");
    }
    assert_eq!(temperatures, json!([[1]]));
}

#[test]
fn only_commands_that_ran_at_once_get_lanes_of_their_own_and_all_keep_their_lengths() {
    let Some(perfetto) = Perfetto::find() else { return };
    // The second overlaps the first. The third follows the first, though the host's stamps say otherwise.
    let folder = recorded("k", &[(None, 1_000_000, 0, 500), (None, 1_000_200, 200, 700), (None, 1_000_480, 500, 300)]);
    let columns = "track.name, ts, dur, EXTRACT_ARG(slice.arg_set_id, 'debug.weight')";
    let query = (columns, &*format!("{SLICES} WHERE slice.name = 'k' ORDER BY ts"));
    let [commands] = perfetto.rows(&exporter(&folder, "explain rec --trace -"), [query]);
    assert_eq!(
        commands,
        json!([["Lane 1", 1_000_010, 500, 4], ["Lane 2", 1_000_210, 700, 4], ["Lane 1", 1_000_510, 300, 4]])
    );
}

#[test]
fn each_queue_has_a_track_until_there_are_too_many() {
    let Some(perfetto) = Perfetto::find() else { return };
    // The last of the four overlaps the one before it.
    let first = [(9, 0), (7, 1000), (9, 2000), (9, 2100)];
    let all = first.into_iter().chain((100..163).map(|queue| (queue, u64::from(queue) * 1000)));
    let folder = recorded("k", &Vec::from_iter(all.map(|(queue, at)| (Some(queue), 1_000_000 + at, at, 500))));
    let query = ("track.name", &*format!("{SLICES} WHERE slice.name = 'k' ORDER BY ts"));
    let [tracks] = perfetto.rows(&exporter(&folder, "explain rec --trace -"), [query]);
    assert_eq!(
        [0, 1, 2, 3, 65, 66].map(|row| &tracks[row][0]),
        ["Queue 1", "Queue 2", "Queue 1", "Queue 1, lane 2", "Queue 64", "Lane 1"]
    );
}

#[test]
fn the_rows_are_the_reports_frames_with_their_phases_and_throttle() {
    let folder = phone();
    let rows = rows(&exporter(&folder, "explain rec --json json --csv -"));
    let frames = &read_json(&folder.path().join("json"))["frames"];
    assert_eq!(frames["count"], rows.len());
    for (phase, seconds) in frames["phase_seconds"].as_object().unwrap() {
        let sum: f64 = rows.iter().map(|row| row[&format!("{phase}_seconds")].parse::<f64>().unwrap()).sum();
        assert!((sum / rows.len() as f64 - seconds.as_f64().unwrap()).abs() < 1e-8, "{phase}");
    }
    assert_eq!([&rows[10]["throttle"], &rows[100]["throttle"], &rows[100]["frame"]], ["none", "cap", "100"]);
}

#[test]
fn a_logs_frames_have_no_phases_and_a_ti_log_has_no_rows() {
    let folder = TempDir::new().unwrap();
    fs::copy(released("mangohud.csv"), folder.path().join("log")).unwrap();
    let rows = rows(&exporter(&folder, "explain log --csv -"));
    assert_eq!([&rows[1]["seconds"][..6], &rows[1]["kernels_seconds"]], ["0.0201", ""]);
    let ti = project_file("tests/fixtures/ti/j721s2-console.txt");
    let output = binary().current_dir(&folder).arg("explain").arg(ti).args(["--csv", "log"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("no frames"));
    assert_eq!(fs::read(folder.path().join("log")).unwrap(), fs::read(released("mangohud.csv")).unwrap());
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    for (name, cell) in [("=1+1", "'=1+1"), ("@SUM(A1)", "'@SUM(A1)"), ("007", "'007"), ("a,\"b\"", "a,\"b\"")] {
        assert_eq!(rows(&exporter(&recorded(name, &[]), "explain rec --csv -"))[0]["app"], cell);
    }
}

#[test]
fn a_reader_that_leaves_is_no_failure_and_a_full_disk_is_one() {
    let folder = phone();
    for line in ["explain rec", "explain rec --csv -", "explain rec --json -", "compare rec rec", "completions bash"] {
        let run = |out: Stdio| binary().current_dir(&folder).args(line.split(' ')).stdout(out).output().unwrap();
        let closed = std::io::pipe().unwrap().1;
        let (left, full) = (run(closed.into()), run(File::create("/dev/full").unwrap().into()));
        assert!(left.status.success() && left.stderr.is_empty(), "{line}: {left:?}");
        let said = String::from_utf8_lossy(&full.stderr);
        assert!(!full.status.success() && said.contains("cannot write standard output"), "{line}: {said}");
    }
}

#[test]
fn a_trace_shares_its_file_with_nothing() {
    let folder = phone();
    for (line, why) in [
        ("run --trace - true", "standard output is the program's"),
        ("explain rec --trace - --csv -", "cannot share standard output"),
        ("explain rec --trace rec", "would overwrite"),
        ("explain rec --csv same --trace same", "would overwrite"),
        ("explain missing --trace trace", "cannot explain"),
    ] {
        let output = binary().current_dir(&folder).args(line.split(' ')).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(why), "{line}: {output:?}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1, "{line}");
    }
}

#[test]
fn a_run_writes_what_its_recording_explains_to() {
    if !require_pocl() || !require_native() {
        return;
    }
    let folder = TempDir::new().unwrap();
    let mut run = binary();
    run.current_dir(&folder).args("run --record rec --trace trace --csv csv".split(' ')).arg(camera_pipeline());
    assert!(run.args(["--frames", "30"]).output().unwrap().status.success());
    let [trace, csv] = ["trace", "csv"].map(|name| fs::read(folder.path().join(name)).unwrap());
    assert!(rows(&csv).len() >= 29 && csv == exporter(&folder, "explain rec --csv -"));
    let Some(perfetto) = Perfetto::find() else { return };
    let commands = [("slice.name, ts, dur", &*format!("{SLICES} WHERE track.name GLOB 'Queue *' ORDER BY ts"))];
    let [live] = perfetto.rows(&trace, commands);
    assert!(live.as_array().unwrap().len() >= 30);
    assert_eq!([live], perfetto.rows(&exporter(&folder, "explain rec --trace -"), commands));
}
