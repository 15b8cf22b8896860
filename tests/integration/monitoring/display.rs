//! What Grafana would show of Prometheus's answers, through its own `@grafana/data`.

use std::collections::BTreeMap;
use std::io::Seek;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use super::dashboards::Dashboard;
use super::queries::{Variables, evaluate_at, now};
use super::{items, text};
use crate::support::{Prometheus, available, project_file, require};

/// A stat or bar with its value, a column with its cells, or a graph's series with what its tooltip has in a gap.
#[derive(Debug, Deserialize)]
pub struct Field {
    pub name: String,
    pub texts: Vec<String>,
}

pub fn is_installed() -> bool {
    let package = project_file("grafana/display/node_modules/@grafana/data");
    require(&["node"]) && available(package.is_dir(), "@grafana/data, which grafana/check.sh installs,")
}

/// Each panel with the answers to its queries, under `DASHBOARD / TYPE / TITLE`.
pub fn ask(prometheus: &Prometheus, dashboard: &Dashboard, variables: &Variables) -> BTreeMap<String, Value> {
    let (queries, at) = (dashboard.panel_queries(), now());
    let mut answers = queries.iter().map(|query| evaluate_at(prometheus, query, variables, at));
    let case = |panel: &Value| {
        let place = format!("{} / {} / {}", dashboard.uid(), text(&panel["type"]), text(&panel["title"]));
        let answers: Vec<_> = answers.by_ref().take(items(&panel["targets"]).len()).collect();
        (place, json!({ "panel": panel, "instance": variables["$instance"], "answers": answers }))
    };
    dashboard.panels().map(case).collect()
}

pub fn show(cases: &BTreeMap<String, Value>) -> BTreeMap<String, Vec<Field>> {
    let mut input = tempfile::tempfile().unwrap();
    serde_json::to_writer(std::io::BufWriter::new(&input), &cases.values().collect::<Vec<_>>()).unwrap();
    input.rewind().unwrap();
    let output = Command::new("node").arg(project_file("grafana/display/show.cjs")).stdin(input).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    cases.keys().cloned().zip(serde_json::from_slice::<Vec<_>>(&output.stdout).unwrap()).collect()
}
