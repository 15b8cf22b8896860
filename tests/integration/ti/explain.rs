//! `explain` on TI's logs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use super::is_near;
use crate::support::{binary, project_file, say_skipped};

struct Explained {
    text: String,
    ti: Value,
    html: String,
}

impl Explained {
    fn core(&self, name: &str) -> &Value {
        self.ti["cores"].as_array().unwrap().iter().find(|core| core["device"] == name).unwrap()
    }
}

fn explain(log: &Path, flags: &[&str]) -> Explained {
    let folder = TempDir::new().unwrap();
    let mut command = binary();
    command.current_dir(folder.path()).arg("explain").arg(log).args(["--json=json", "--html=html"]).args(flags);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let mut json: Value = serde_json::from_str(&read("json")).unwrap();
    assert_eq!(json["version"], 1);
    Explained { text: String::from_utf8(output.stdout).unwrap(), ti: json["ti"].take(), html: read("html") }
}

fn explain_text(log: &str, flags: &[&str]) -> Explained {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    explain(file.path(), flags)
}

fn console() -> PathBuf {
    project_file("tests/fixtures/ti/j721s2-console.txt")
}

#[test]
fn the_manual_shows_what_it_prints() {
    let explained = explain(&console(), &["--ti.model-gmacs=10", "--ti.wanted-fps=60"]);
    let verdict = "c7x_1 (with MMA) is 71 % busy at 60 fps: enough; this model tops out near 85 fps.";
    assert!(explained.text.starts_with(verdict) && explained.html.contains(verdict), "{}", explained.text);
    assert!(fs::read_to_string(project_file("docs/ti-jacinto.md")).unwrap().contains(&explained.text));
    assert!(is_near(explained.core("c7x_1")["attainable_tops"].as_f64(), 1.6915, 1e-3));
    assert!(is_near(explained.core("c7x_2")["max_fps"].as_f64(), 158.0, 1e-3));
}

#[test]
fn the_verdict_follows_the_wanted_rate() {
    for (fps, verdict, words) in [
        (30, "enough", ": enough for 30 fps"),
        (80, "tight", "only just enough"),
        (100, "not_enough", "15 % less time"),
    ] {
        let explained = explain(&console(), &[&format!("--ti.wanted-fps={fps}")]);
        assert_eq!(explained.ti["verdict"], verdict);
        assert!(explained.text.contains(words), "{}", explained.text);
    }
}

#[test]
fn with_no_frame_rate_it_asks_for_one_and_ignores_idle_stretches() {
    let log: String =
        [1, 1, 1, 1, 49, 50, 90, 1].map(|load| format!("CPU: c7x_1: TOTAL LOAD = {load}. 0 %\n")).concat();
    let unknown = explain_text(&log, &["--ti.wanted-fps=60"]);
    assert_eq!(unknown.ti["verdict"], "unknown");
    assert!(unknown.text.contains("--ti.current-fps"));
    let told = explain_text(&log, &["--ti.wanted-fps=60", "--ti.current-fps=20"]);
    assert_eq!((&told.ti["verdict"], &told.core("c7x_1")["max_fps"]), (&"not_enough".into(), &40.0.into()));
}

#[test]
fn a_busier_core_is_named_and_decides_the_verdict() {
    let log = "CPU: c6x_1: TOTAL LOAD = 90. 0 %\nCPU: c7x_1: TOTAL LOAD = 20. 0 %\nFPS: 30\n";
    let explained = explain_text(log, &["--ti.wanted-fps=60"]);
    assert_eq!(explained.ti["verdict"], "not_enough");
    assert!(explained.text.contains("c6x_1 is 90 % busy at 30 fps: not enough for 60 fps"), "{}", explained.text);
}

#[test]
fn a_node_name_stays_text() {
    let explained =
        explain_text(&fs::read_to_string(console()).unwrap().replace("draw", "<img src=x>\x1b[2J\u{202e}"), &[]);
    assert!(explained.html.contains("&lt;img src=x&gt;") && !explained.html.contains("<img"));
    assert!(!explained.text.contains(['\x1b', '\u{202e}']));
}

#[test]
fn bad_input_names_its_cause() {
    let licence = project_file("LICENSE");
    let (log, licence) = (console(), licence.to_str().unwrap());
    let log = log.to_str().unwrap();
    for (arguments, cause) in [
        ([licence, "--ti.wanted-fps", "60"], "not a recording, a TI log"),
        ([log, "--ti.wanted-fps", "0"], "above 0"),
        ([log, "--ti.model-gmacs", "NaN"], "above 0"),
        ([log, "--ti.soc", "TDA9"], "J721S2"),
        ([log, "--ti.model-log", licence], "Total Giga Macs"),
    ] {
        let output = binary().arg("explain").args(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{message}");
    }
}

#[test]
fn real_logs_give_the_figures_that_they_print() {
    let Some(captures) = std::env::var_os("ACCEL_CAPTURES").map(PathBuf::from) else {
        return say_skipped("ACCEL_CAPTURES is not set");
    };
    for (file, soc, loads, max_fps, ddr_read) in [
        (
            "j721e-perf_stats.txt",
            Some("J721E"),
            &[("c7x_1", 0.0008), ("c6x_1", 0.6279), ("c6x_2", 0.0005)][..],
            None,
            Some(849e6),
        ),
        ("c7x-load-test.txt", None, &[("c7x_1", 0.7936)], None, None),
        ("j721e-export.txt", Some("J721E"), &[("c7x_1", 0.79), ("mpu1_0", 0.707)], Some(36.0), Some(2594e6)),
        ("j721s2-tidl-od-tables.txt", Some("J721S2"), &[("c7x_1", 0.71), ("mpu1_0", 0.0909)], Some(85.0), Some(4185e6)),
    ] {
        let explained = explain(&captures.join("ti-logs").join(file), &[]);
        assert_eq!(explained.ti["soc"].as_str(), soc, "{file}");
        loads.iter().for_each(|(core, load)| assert_eq!(explained.core(core)["load_ratio"], *load, "{file}"));
        assert_eq!(explained.core("c7x_1")["max_fps"].as_f64().map(f64::round), max_fps, "{file}");
        assert_eq!(explained.ti["ddr"]["read_bytes_per_second"].as_f64(), ddr_read, "{file}");
    }
}

fn first_lines(log: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("log"), log).unwrap();
    String::from_utf8(binary().current_dir(&folder).args(["explain", "log"]).args(flags).output().unwrap().stdout)
        .unwrap()
}

#[test]
fn the_verdict_is_for_the_whole_chip() {
    let log = |[host, first, second, scaler]: [&str; 4], fps: &str| {
        let core = |name, load| format!("CPU: {name}: TOTAL LOAD = {load} % ( HWI = 0. 0 %, SWI = 0. 0 % )\n");
        let cores = core("mpu1_0", host) + &core("C7X_1", first) + &core("C7X_2", second);
        format!("{cores}HWA: MSC0: LOAD = {scaler} % ( 110 MP/s )\nPERF: TOTAL: {fps} FPS\n")
    };
    let (at_60, at_85) = (["--ti.wanted-fps=60"], ["--ti.wanted-fps=85"]);
    for (loads, fps, flags, start) in [
        (
            ["9. 0", "35. 0", "80. 0", "15.00"],
            "30. 0",
            &at_60[..],
            "The chip is not enough for 60 fps, because of c7x_2 (80 % busy).\n",
        ),
        (
            ["97. 0", "35. 0", "19. 0", "92.00"],
            "30. 0",
            &at_60,
            "The chip is not enough for 60 fps, because of mpu1_0 (97 % busy) and msc0 (92 % busy).\n",
        ),
        (["9. 0", "35. 0", "19. 0", "92.00"], "30. 0", &[], "The chip is nearly full, because of msc0 (92 % busy).\n"),
        (
            ["9. 0", "35.40", "19. 0", "15.00"],
            "30. 0",
            &at_85,
            "c7x_1 (with MMA) is 35 % busy at 30 fps: not enough for 85 fps; this model tops out at 84.7 fps.",
        ),
        (
            ["9. 0", "35. 0", "80. 0", "15.00"],
            "30. 0",
            &[],
            "The chip is enough for what it runs now; its tightest unit is c7x_2 (80 % busy).\n",
        ),
        (
            ["9. 0", "95. 0", "19. 0", "92.00"],
            "30. 0",
            &at_60,
            "The chip is not enough for 60 fps, because of c7x_1 (95 % busy) and msc0 (92 % busy).\n",
        ),
        // The first is only just enough, which is no reason.
        (
            ["9. 0", "35. 0", "80. 0", "15.00"],
            "30. 0",
            &at_85,
            "The chip is not enough for 85 fps, because of c7x_2 (80 % busy).\n",
        ),
        (["2. 0", "2. 0", "1. 0", "0.00"], "0. 0", &[], "c7x_1 (with MMA) is idle"),
    ] {
        let text = first_lines(&log(loads, fps), flags);
        assert!(text.starts_with(start), "{text}");
    }
    for (scaler, is_first) in [("15.00", true), ("92.00", false)] {
        let text = first_lines(&log(["9. 0", "35. 0", "80. 0", scaler], "30. 0"), &at_60);
        assert_eq!(text.contains("It fills up first"), is_first, "{text}");
    }
    assert!(!first_lines("CPU: c7x_1: TOTAL LOAD = 2. 0 %", &[]).contains("times as fast"));
    let overridden = first_lines(&log(["9. 0", "35. 0", "19. 0", "15.00"], "30. 0"), &["--ti.current-fps=15"]);
    assert!(overridden.contains("The log says 30 fps, but --ti.current-fps says 15"), "{overridden}");
}
