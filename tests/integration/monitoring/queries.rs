//! Asks Prometheus a dashboard's queries, as Grafana would.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::dashboards::{Dashboard, Evaluation, Query};
use super::{items, text};
use crate::support::{Prometheus, eventually};

const RANGE_SECONDS: u64 = 900;
/// What Grafana works out from a scrape interval of 5 s.
const STEP: &str = "5s";
pub const RATE_INTERVAL: &str = "20s";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    /// It has no pod and no peers.
    OneProgram,
    Pods,
}

pub type Variables = BTreeMap<String, String>;

pub fn filled(expression: &str, variables: &Variables) -> String {
    let filled = variables.iter().fold(expression.to_owned(), |text, (name, value)| text.replace(name, value));
    assert!(!filled.replace("\"$1\"", "").contains('$'), "an unknown variable in {filled}");
    filled
}

/// The values that a dashboard opens with, and the first choice of each list.
pub fn choices(prometheus: &Prometheus, dashboard: &Dashboard, workload: Workload) -> [Variables; 2] {
    let built_in = [("$__range", format!("{RANGE_SECONDS}s")), ("$__rate_interval", RATE_INTERVAL.to_owned())];
    let mut opening: Variables = built_in.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let mut first = opening.clone();
    for variable in dashboard.variables() {
        let selector = filled(variable.selector, &opening);
        let value = eventually(&format!("a value of {} in {}", variable.name, dashboard.uid()), || {
            let values = prometheus.api(&format!("label/{}/values", variable.label), &[("match[]", &selector)])?;
            let none = workload == Workload::OneProgram && ["namespace", "pod"].contains(&variable.label);
            values[0].as_str().or(none.then_some("")).map(str::to_owned)
        });
        opening.insert(format!("${}", variable.name), variable.everything.unwrap_or(&value).to_owned());
        first.insert(format!("${}", variable.name), value);
    }
    [opening, first]
}

/// The series that come back; panics if Prometheus refuses the query.
pub fn evaluate(prometheus: &Prometheus, query: &Query, variables: &Variables) -> Vec<Value> {
    evaluate_at(prometheus, query, variables, now())
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

pub fn evaluate_at(prometheus: &Prometheus, query: &Query, variables: &Variables, now: u64) -> Vec<Value> {
    let expression = filled(query.expression, variables);
    let (start, end) = ((now - RANGE_SECONDS).to_string(), now.to_string());
    let data = match query.evaluation {
        Evaluation::Instant => prometheus.api("query", &[("query", &expression), ("time", &end)]),
        Evaluation::Range => {
            prometheus.api("query_range", &[("query", &expression), ("start", &start), ("end", &end), ("step", STEP)])
        }
    };
    items(&data.unwrap_or_else(|| panic!("{}: Prometheus refused {expression}", query.place))["result"]).to_vec()
}

pub fn values(series: &Value) -> impl Iterator<Item = f64> {
    let points = items(&series["values"]).iter().chain(series.get("value"));
    points.map(|point| text(&point[1]).parse().unwrap())
}

/// Waits for data that has every label which the query shows, and checks that a person can read it.
pub fn assert_fills(prometheus: &Prometheus, query: &Query, variables: &Variables) {
    let has = |series: &Value| query.shown.iter().all(|label| series["metric"].get(label).is_some());
    let found =
        eventually(&query.place, || Some(evaluate(prometheus, query, variables)).filter(|found| found.iter().any(has)));
    assert!(found.iter().flat_map(values).all(f64::is_finite), "{}: {found:?}", query.place);
    let legend = |series: &Value| query.shown.iter().map(|label| series["metric"][label].to_string()).collect();
    let legends: BTreeSet<Vec<_>> = found.iter().map(legend).collect();
    assert_eq!(legends.len(), found.len(), "{}: two series share a legend: {found:?}", query.place);
}

pub fn assert_all_fill(prometheus: &Prometheus, dashboards: &[Dashboard], workload: Workload) {
    for dashboard in dashboards {
        let [opening, narrowed] = choices(prometheus, dashboard, workload);
        for query in dashboard.panel_queries().iter().chain(&dashboard.annotation_queries()) {
            if workload == Workload::Pods || !query.expression.contains("rank") {
                assert_fills(prometheus, query, &opening);
            }
            evaluate(prometheus, query, &narrowed);
        }
    }
}

pub fn assert_rules_are_healthy(prometheus: &Prometheus) {
    let groups = prometheus.api("rules", &[]).unwrap();
    for rule in items(&groups["groups"]).iter().flat_map(|group| items(&group["rules"])) {
        assert_ne!(rule["health"], "err", "{rule}");
    }
}
