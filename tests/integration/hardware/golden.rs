//! Each `tests/hosts/NAME.host` gives the scrape in `NAME.prom`.

use std::collections::HashSet;
use std::path::PathBuf;

use accel_exporter::hardware::{HardwareSettings, fixture};

use crate::support::{FixtureHost, Scrape, assert_golden, project_file, stepped_scrape};

pub fn host_files() -> Vec<PathBuf> {
    let files = project_file("tests/hosts").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut hosts: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "host")).collect();
    hosts.sort();
    assert!(!hosts.is_empty());
    hosts
}

/// Without comments, timings and the noise of floating point.
pub fn golden_text(scrape: &Scrape) -> String {
    let is_timing =
        |line: &str| ["duration", "age"].iter().any(|of| line.starts_with(&format!("accel_collector_{of}")));
    let lines = scrape.text.lines().filter(|line| !line.starts_with('#') && !is_timing(line));
    let mut seen = HashSet::new();
    let tidy = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        assert!(seen.insert(series.to_owned()), "{series} is there twice");
        format!("{series} {}\n", format!("{:.11e}", value.parse::<f64>().unwrap()).parse::<f64>().unwrap())
    };
    lines.map(tidy).collect()
}

#[test]
fn golden_hosts() {
    let differs = |path: &PathBuf| {
        let check = || {
            let steps = fixture::parse(&std::fs::read_to_string(path).unwrap()).unwrap();
            let host = FixtureHost::new("");
            let write = |step: usize| steps.get(step).into_iter().for_each(|step| step.write(host.root()).unwrap());
            write(0);
            let scrape = stepped_scrape(HardwareSettings::under(host.root()), steps.len().max(2), write);
            assert_golden(&path.with_extension("prom"), &golden_text(&scrape));
        };
        std::panic::catch_unwind(check).is_err()
    };
    assert_eq!(host_files().into_iter().filter(differs).collect::<Vec<_>>(), [] as [PathBuf; 0]);
}
