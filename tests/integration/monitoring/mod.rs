//! The dashboards, the rules and the stack that runs them.

mod compose;
mod dashboards;
mod declared;
mod rules;
mod stack;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::project_file;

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

/// The stack's configuration, less the settings that Prometheus 2 does not know.
fn prometheus_configuration() -> Value {
    let mut configuration = yaml(project_file("prometheus/prometheus.yml"));
    for setting in ["scrape_native_histograms", "always_scrape_classic_histograms"] {
        assert_eq!(configuration["global"].as_object_mut().unwrap().remove(setting), Some(true.into()));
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
