//! `compare`: what fails a build, and what does not.

use std::fs::{self, File};
use std::path::PathBuf;

use accel_exporter::model::units::Seconds;
use accel_exporter::model::{Sample, Time, quantities as q};
use accel_exporter::simulation::Scenario;
use serde_json::Value;
use tempfile::TempDir;

use super::script::{FLAT_OUT, Script, Step, USUAL, record};
use crate::support::{binary, project_file, read_json};

/// Holds the two runs, as `before` and `after`.
struct Runs(TempDir);

impl Runs {
    fn new(write: impl Fn(PathBuf, bool)) -> Self {
        let folder = TempDir::new().unwrap();
        write(folder.path().join("before"), false);
        write(folder.path().join("after"), true);
        Self(folder)
    }

    fn scripted(seed: u64, before: Step, after: impl Fn(u64) -> Step) -> Self {
        Self::new(|path, is_after| {
            let script = Script { seed: 2 * seed + u64::from(is_after), ..Script::new(400) };
            record(&path, |pipeline| {
                script.play(pipeline, |frame, _| if is_after { after(frame) } else { before });
            });
        })
    }

    /// The exit status, and all that was printed.
    fn command(&self, line: &str) -> (i32, String) {
        let output = binary().current_dir(&self.0).arg("compare").args(line.split(' ')).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    fn compare(&self, line: &str, status: i32) -> (Value, String) {
        let (actual, text) = self.command(&format!("{line} --json json"));
        assert_eq!(actual, status, "{text}");
        let json = read_json(&self.0.path().join("json"));
        assert_eq!((&json["version"], &json["regression"]), (&1.into(), &(status == 1).into()));
        (json, text)
    }
}

fn milliseconds(change: &Value) -> [f64; 2] {
    ["before_seconds", "after_seconds"].map(|field| (change[field].as_f64().unwrap() * 1e3).round())
}

#[test]
fn a_real_paced_programs_slower_kernel_fails_though_its_frame_rate_held() {
    let runs = Runs::new(|path, is_after| {
        let day = if is_after { "today" } else { "yesterday" };
        fs::copy(project_file(&format!("tests/recordings/v1-pocl-build-{day}.rec")), path).unwrap();
    });
    let (json, text) = runs.compare("before after --html page", 1);
    let kernel = &json["kernels"][0];
    assert_eq!((&kernel["name"], &kernel["change"]), (&"denoise".into(), &"slower".into()));
    assert_eq!((milliseconds(kernel), milliseconds(&json["frames"])), ([6.0, 19.0], [8.0, 22.0]));
    let page = fs::read_to_string(runs.0.path().join("page")).unwrap();
    assert!([text, page].iter().all(|each| each.contains("The kernel denoise went from 5.")));
    assert_eq!(runs.compare("after before", 0).0["kernels"][0]["change"], "faster");
    assert_eq!(runs.compare("after after", 0).0["frames"]["change"], "same");
    runs.compare("before after --threshold 400", 0);
}

#[test]
fn an_unchanged_program_passes_whatever_its_warm_up_and_a_lone_hitch() {
    for seed in 0..10 {
        let after = |frame| Step { cpu: if frame < 5 || frame == 200 { 300.0 } else { 3.0 }, ..FLAT_OUT };
        Runs::scripted(seed, FLAT_OUT, after).compare("before after", 0);
    }
}

#[test]
fn a_slower_kernel_fails_even_where_it_is_a_small_part_of_the_frame() {
    let before = Step { cpu: 20.0, kernel: 3.0, ..USUAL };
    let (json, text) = Runs::scripted(1, before, |_| Step { kernel: 3.6, ..before }).compare("before after", 1);
    assert_eq!((&json["frames"]["change"], &json["kernels"][0]["regression"]), (&"same".into(), &true.into()));
    assert!(text.contains("The kernel k1 went from") && json["kernels"][1]["change"] == "same", "{text}");
}

#[test]
fn work_that_moves_into_a_kernel_at_a_gain_passes() {
    let runs = Runs::scripted(1, Step { cpu: 12.0, ..USUAL }, |_| Step { kernel: 8.0, ..USUAL });
    assert_eq!(runs.compare("before after", 0).0["kernels"][0]["change"], "slower");
}

#[test]
fn more_host_work_fails_even_if_it_begins_halfway() {
    let after = |frame| Step { cpu: if frame < 200 { 3.0 } else { 9.0 }, ..FLAT_OUT };
    let (json, text) = Runs::scripted(1, FLAT_OUT, after).compare("before after", 1);
    assert_eq!(milliseconds(&json["frames"]["phases"]["host_work"]), [3.0, 6.0]);
    assert!(text.contains("What grew most is CPU work"), "{text}");
}

#[test]
fn renamed_kernels_are_new_and_gone_and_no_regression() {
    let (json, _) = Runs::scripted(1, USUAL, |_| Step { names: 1, ..USUAL }).compare("before after", 0);
    let change =
        |name: &str| &json["kernels"].as_array().unwrap().iter().find(|each| each["name"] == name).unwrap()["change"];
    assert_eq!([change("k1"), change("k3")], ["gone", "new"]);
}

#[test]
fn a_throttled_run_is_not_taken_for_a_bad_commit() {
    let runs = Runs::new(|path, is_after| {
        let onset = if is_after { 0 } else { 1000 };
        Scenario::phone_story(onset, 100).record(&mut File::create(path).unwrap()).unwrap();
    });
    let (json, text) = runs.compare("before after", 1);
    assert!(text.starts_with("Slower, but the hardware differed"), "{text}");
    assert!(text.contains("The Cortex-X3 was capped for 0 % of the time before"), "{text}");
    assert_eq!(json["hardware"][0]["kind"], "throttle");
    assert_eq!(runs.compare("after after", 0).0["hardware"], Value::Array(Vec::new()));
}

#[test]
fn another_program_on_the_device_is_named() {
    let runs = Runs::new(|path, is_after| {
        record(&path, |pipeline| {
            Script::new(100).play(pipeline, |_, _| Step { kernel: if is_after { 12.0 } else { 6.0 }, ..USUAL });
            for second in (0..10).filter(|_| is_after) {
                let mut sample = Sample::stale_marker("driver".into(), Time(second * 1_000_000_000));
                sample.readings.put(&q::DEVICE_APP_BUSY.of(["miner", "GPU", "compute"]), Seconds(0.5));
                pipeline.add_sample(&sample);
            }
        });
    });
    let (_, text) = runs.compare("before after", 1);
    assert!(text.contains("miner, used its device for 0 % of the time before, and 50 % after"), "{text}");
}

#[test]
fn frame_logs_are_compared_by_their_intervals() {
    let runs = Runs::new(|path, is_after| {
        let milliseconds = if is_after { 25 } else { 20 };
        let rows = (1..200_u64)
            .map(|frame| format!("{},{milliseconds},{}\n", 1000 / milliseconds, frame * milliseconds * 1_000_000));
        fs::write(
            path,
            format!(
                "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nLinux,A,B,1,6.1,,\nfps,frametime,elapsed\n{}",
                String::from_iter(rows)
            ),
        )
        .unwrap();
    });
    let (json, _) = runs.compare("before after", 1);
    assert_eq!((&json["frames"]["measure"], milliseconds(&json["frames"])), (&"interval".into(), [20.0, 25.0]));
}

#[test]
fn a_paced_run_too_short_to_show_its_pace_gets_no_verdict() {
    let runs = Runs::new(|path, is_after| {
        record(&path, |pipeline| {
            Script::new(if is_after { 30 } else { 150 }).play(pipeline, |_, _| USUAL);
        });
    });
    for line in ["before after", "after before"] {
        let (status, text) = runs.command(line);
        assert!(status == 2 && text.contains("cannot compare after: 30 frames are too few"), "{text}");
    }
    runs.compare("after after", 0);
}

#[test]
fn a_kernel_that_one_run_never_timed_is_not_compared() {
    let runs = Runs::new(|path, is_after| {
        record(&path, |pipeline| {
            Script { is_timed: is_after, ..Script::new(200) }.play(pipeline, |_, _| FLAT_OUT);
        });
    });
    for line in ["before after", "after before"] {
        let (json, text) = runs.compare(line, 0);
        assert!(json["kernels"][0].is_null() && text.contains("so not compared: k0 and k1."), "{text}");
    }
}

#[test]
fn trouble_is_never_taken_for_a_verdict() {
    let runs = Runs::scripted(1, USUAL, |_| Step { kernel: 12.0, ..USUAL });
    fs::write(runs.0.path().join("junk"), "hello\n").unwrap();
    fs::copy(project_file("tests/fixtures/ti/j721s2-console.txt"), runs.0.path().join("ti")).unwrap();
    for (line, why) in [
        ("before missing", "cannot compare missing"),
        ("junk after", "not a recording"),
        ("before ti", "a TI log has no frames"),
        ("- -", "only one"),
        ("before after --app other", "no program named"),
        ("before after --threshold nan", "must be a percentage"),
        ("before after --json before", "would overwrite"),
        ("before after --html /dev/full", "cannot write /dev/full"),
    ] {
        let (status, text) = runs.command(line);
        assert!(status == 2 && text.contains(why), "{line}: {status} {text}");
    }
}
