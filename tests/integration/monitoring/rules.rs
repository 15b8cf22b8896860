//! The alerts and recording rules, under promtool.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{files_in, items, prometheus_configuration, text, yaml};
use crate::support::{project_file, require};

pub fn rules() -> Vec<Value> {
    rules_in("prometheus/rules")
}

pub fn rules_in(folder: impl AsRef<Path>) -> Vec<Value> {
    let files: Vec<_> = files_in(folder).into_iter().map(yaml).collect();
    files.iter().flat_map(|file| items(&file["groups"])).flat_map(|group| items(&group["rules"])).cloned().collect()
}

#[track_caller]
fn assert_succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn promtool_accepts_the_configuration_and_passes_the_rule_tests() {
    if require(&["promtool"]) {
        let configuration = NamedTempFile::new().unwrap();
        serde_json::to_writer(&configuration, &prometheus_configuration()).unwrap();
        assert_succeeds(Command::new("promtool").args(["check", "config"]).arg(configuration.path()));
        assert_succeeds(Command::new("promtool").args(["test", "rules"]).args(files_in("prometheus/tests")));
    }
}

#[test]
fn every_alert_has_a_runbook_entry_and_a_test_in_which_it_fires() {
    let runbook = std::fs::read_to_string(project_file("docs/alerts.md")).unwrap();
    let tests: String =
        files_in("prometheus/tests").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let alerts: Vec<_> = rules().into_iter().filter(|rule| rule["alert"].is_string()).collect();
    for alert in &alerts {
        let name = text(&alert["alert"]);
        assert!(runbook.contains(&format!("\n### {name}\n")), "{name} has no runbook entry");
        assert_eq!(alert["annotations"]["runbook"], format!("docs/alerts.md#{}", name.to_lowercase()));
        assert!(tests.contains(&format!("alertname=\"{name}\"")), "{name} never fires in a test");
    }
    assert_eq!(runbook.matches("\n### ").count(), alerts.len(), "the runbook has an entry with no alert");
}
