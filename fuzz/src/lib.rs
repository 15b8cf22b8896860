//! What the targets share: their first inputs, and what must hold of any output.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use accel_exporter::explain::Subject;
use accel_exporter::hardware::fixture::{self, Step};
use accel_exporter::model::{Input, Time};
use accel_exporter::report;
use accel_exporter::simulation::{Scenario, Simulation};

pub const START: Time = Time(1_000_000_000);

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Puts well-formed inputs in a target's corpus.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) {
    let folder = project_file("fuzz/corpus").join(target);
    std::fs::create_dir_all(&folder).unwrap();
    for (index, input) in inputs.into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), input).unwrap();
    }
}

/// Each one's name and first state, in a fixed order.
pub fn fixture_hosts() -> impl Iterator<Item = (OsString, Step)> {
    let mut paths: Vec<_> =
        project_file("tests/hosts").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "host"));
    paths.sort();
    paths.into_iter().map(|path| {
        (path.file_name().unwrap().into(), fixture::parse(&std::fs::read_to_string(&path).unwrap()).unwrap().remove(0))
    })
}

/// Runs of the simulated phone, from a few frames to enough for a slowdown.
pub fn simulated_runs() -> impl Iterator<Item = impl Iterator<Item = Input>> {
    [4, 24, 50].into_iter().map(|frames| Simulation::new(Scenario::phone_story(frames / 2, frames), START).flatten())
}

/// Every form of the report is made, the causes add up, and no name reaches a terminal or a page as code.
pub fn check_report(subject: &Subject) {
    let report = subject.explain();
    for slowdown in &report.slowdowns {
        let added = slowdown.after_seconds - slowdown.before_seconds;
        let explained: f64 = slowdown.causes.iter().map(|cause| cause.seconds).sum();
        assert!((explained - added).abs() <= 1e-6 * added.abs().max(1.0), "{explained} s of {added} s");
    }
    report::json::render(&report);
    assert!(!report::text::render(&report).contains(|letter: char| letter.is_control() && letter != '\n'));
    assert_eq!(report::html::render(&report, subject).matches("<script").count(), 2, "its data and its code");
}

/// Each line of a text scrape is a comment, or a series of its own with a finite value.
pub fn check_scrape(scrape: &[u8]) {
    let mut seen = HashSet::new();
    for line in str::from_utf8(scrape).unwrap().split_terminator('\n').filter(|line| !line.starts_with("# ")) {
        let (series, value) = line.rsplit_once(' ').expect(line);
        assert!(series.starts_with("accel_") && value.parse::<f64>().is_ok_and(f64::is_finite), "{line}");
        assert!(seen.insert(series), "twice: {series}");
    }
}
