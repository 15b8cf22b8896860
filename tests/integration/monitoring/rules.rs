//! The alerts and recording rules, under promtool.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::dashboards::Dashboard;
use super::queries::filled;
use super::{Version, files_in, items, prometheus_configuration, text, yaml};
use crate::support::{project_file, released};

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
    Version::each(|version| {
        let promtool = || Command::new(version.program("promtool"));
        let configuration = NamedTempFile::new().unwrap();
        serde_json::to_writer(&configuration, &prometheus_configuration(version)).unwrap();
        assert_succeeds(promtool().args(["check", "config"]).arg(configuration.path()));
        assert_succeeds(promtool().args(["test", "rules"]).args(files_in("prometheus/tests")));
    });
}

/// Grafana joins points that are one step apart into a span, and sizes the rate's window from the step.
#[test]
fn a_lasting_throttle_is_shaded_without_a_break_at_any_scrape_interval() {
    let dashboard = Dashboard::all().into_iter().find(|dashboard| dashboard.uid() == "accel-frames").unwrap();
    assert_eq!(dashboard.0["annotations"]["list"][0]["step"], "5s");
    let variables = [("$job", ".*"), ("$instance", ".*"), ("$__rate_interval", "20s")];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let shaded = filled(dashboard.annotation_queries()[0].expression, &variables);
    let case = |seconds: u32| {
        let scrapes = 600 / seconds;
        let counter = |component: &str, after: &str| {
            let series = format!("accel_throttled_seconds_total{{component='{component}'}}");
            json!({ "series": series, "values": format!("0+{seconds}x{scrapes} {after}") })
        };
        let steps = |at: &str| format!("sum(count_over_time(({shaded})[4m59s:5s] offset {at})) or vector(0)");
        json!({
            "name": format!("scraped every {seconds} s"),
            "interval": format!("{seconds}s"),
            "input_series": [counter("freed", &format!("600x{scrapes}")), counter("gone", "stale")],
            "promql_expr_test": [
                { "expr": steps("7m"), "eval_time": "17m", "exp_samples": [{ "value": 2 * 60 }] },
                { "expr": steps("1m"), "eval_time": "17m", "exp_samples": [{ "value": 0 }] },
            ],
        })
    };
    let file = NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &json!({ "tests": ([5, 15, 30, 60].map(case)) })).unwrap();
    Version::each(|version| {
        assert_succeeds(Command::new(version.program("promtool")).args(["test", "rules"]).arg(file.path()));
    });
}

#[test]
fn every_series_that_the_release_recorded_still_is() {
    let today = rules();
    for rule in rules_in(released("rules")).iter().filter(|rule| rule["record"].is_string()) {
        assert!(today.iter().any(|kept| kept["record"] == rule["record"]), "{rule}");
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
