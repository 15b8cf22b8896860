//! The dashboards, the rules and the stack that runs them.

mod compose;
mod dashboards;
mod declared;
mod display;
mod kubernetes;
mod pods;
mod queries;
mod rules;
mod stack;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Prometheus, project_file, require};

fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let folder = project_file("").join(folder);
    let mut files: Vec<_> = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert!(!files.is_empty(), "{folder:?} is empty");
    files
}

fn yaml(path: PathBuf) -> Value {
    serde_norway::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Version {
    Two,
    Three,
}

impl Version {
    /// Runs `test` for each version of Prometheus that is installed, side by side, since they mostly wait.
    fn each(test: impl Fn(Self) + Sync) {
        std::thread::scope(|scope| {
            for version in [Self::Two, Self::Three] {
                if require(&[&version.program("prometheus"), &version.program("promtool")]) {
                    let (thread, test) = (std::thread::Builder::new().name(version.program("prometheus")), &test);
                    thread.spawn_scoped(scope, move || test(version)).unwrap();
                }
            }
        });
    }

    fn program(self, name: &str) -> String {
        format!("{name}{}", if self == Self::Three { "3" } else { "" })
    }

    fn start(self, configuration: &Value) -> Prometheus {
        // Before 3.8, only this turns them on.
        let flags = if self == Self::Three { &["--enable-feature=native-histograms"][..] } else { &[] };
        Prometheus::start_program(&self.program("prometheus"), &configuration.to_string(), flags)
    }

    fn is_before(self, major: u32, minor: u32) -> bool {
        let output = Command::new(self.program("promtool")).arg("--version").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let numbers = text.split_once("version ").unwrap().1.split('.').take(2);
        numbers.map(|number| number.parse::<u32>().unwrap()).lt([major, minor])
    }
}

/// The stack's configuration, less the settings that this version does not know.
fn prometheus_configuration(version: Version) -> Value {
    let mut configuration = yaml(project_file("prometheus/prometheus.yml"));
    for (setting, minor) in [("scrape_native_histograms", 8), ("always_scrape_classic_histograms", 5)] {
        if version.is_before(3, minor) {
            assert_eq!(configuration["global"].as_object_mut().unwrap().remove(setting), Some(true.into()));
        }
    }
    let rules = project_file("prometheus").join(text(&configuration["rule_files"][0]));
    configuration["rule_files"][0] = rules.to_str().into();
    configuration
}

/// Empty if `value` is not a list.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Empty if `value` is not a string.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
