//! The real binary on readings from real devices. They are other people's, so they are not in the repository:
//! `ACCEL_CAPTURES` names their folder.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::support::{FixtureHost, Scrape, Server, project_file, say_skipped};

/// Copies a capture, whose links may have been flattened into files that hold their target.
fn restore(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if let Ok(target) = from.read_link() {
            symlink(target, to).unwrap();
        } else if from.is_dir() {
            restore(&from, &to);
        } else {
            let content = std::fs::read(from).unwrap();
            match str::from_utf8(&content) {
                Ok(target) if target.starts_with("../") => symlink(target.trim(), to).unwrap(),
                _ => std::fs::write(to, content).unwrap(),
            }
        }
    }
}

fn serve(capture: &Path, host: &FixtureHost) -> Server {
    restore(capture, host.root());
    let mut flags = host.flags();
    flags.push("--no-collector.nvml".into());
    let dump = host.path("cmd/dumpsys-thermalservice-throttled.txt");
    if dump.exists() {
        let program = host.path("dumpsys");
        std::fs::write(&program, format!("#!/bin/sh\nexec cat '{}'\n", dump.display())).unwrap();
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        flags.push(format!("--path.dumpsys={}", program.display()));
    }
    Server::start(flags)
}

fn faults(expected: &Scrape, actual: &Scrape) -> Vec<String> {
    let fault = |series: &crate::support::Series| {
        let labels: Vec<_> = series.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        let found = actual.value(&format!("accel_{}", series.name), &labels);
        let agrees = found.map_or(series.value.is_nan(), |found| (found - series.value).abs() <= found.abs() * 1e-9);
        (!agrees).then(|| format!("{}{labels:?} is {found:?}, not {}", series.name, series.value))
    };
    expected.series.iter().filter_map(fault).collect()
}

#[test]
fn captures_give_the_values_that_their_sources_state() {
    let Some(folder) = std::env::var_os("ACCEL_CAPTURES").map(PathBuf::from) else {
        return say_skipped("ACCEL_CAPTURES is not set");
    };
    let text = std::fs::read_to_string(project_file("tests/captures.txt")).unwrap();
    let sections: Vec<_> = text.split("\n[").skip(1).map(|section| section.split_once("]\n").unwrap()).collect();
    for capture in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let is_checked = sections.iter().any(|(name, _)| capture.ends_with(name));
        assert!(is_checked || !capture.join("sys").is_dir(), "tests/captures.txt lacks {}", capture.display());
    }
    let check = |(name, lines): &(&str, &str)| {
        let expected = Scrape::parse(lines.to_string());
        let host = FixtureHost::new("");
        let server = serve(&folder.join(name), &host);
        // Values that take two samples come a moment after the first scrape.
        let deadline = Instant::now() + Duration::from_secs(10);
        let scrape =
            server.scrape_until(name, |scrape| faults(&expected, scrape).is_empty() || Instant::now() > deadline);
        super::golden::golden_text(&scrape);
        faults(&expected, &scrape).into_iter().map(|fault| format!("{name}: {fault}\n")).collect::<String>()
    };
    let faults: String = sections.iter().map(check).collect();
    assert!(faults.is_empty(), "\n{faults}");
}
