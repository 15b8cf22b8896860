//! Dashboards and rules use only the metrics and labels that the exporter declares.

use std::collections::{BTreeMap, BTreeSet};

use accel_exporter::metrics::sections;
use serde_json::Value;

use super::dashboards::Dashboard;
use super::rules::{rules, rules_in};
use super::text;
use crate::support::released;

type Labels = BTreeSet<String>;

const GROUPINGS: [&str; 6] = ["by", "without", "on", "ignoring", "group_left", "group_right"];
const KEYWORDS: [&str; 5] = ["and", "or", "unless", "bool", "offset"];

/// Each metric that can be queried, with the labels that it can have.
struct Catalogue(BTreeMap<String, Labels>);

impl Catalogue {
    fn of_exporter() -> Self {
        let mut catalogue = Self(BTreeMap::new());
        catalogue.add("up", []);
        for family in sections().into_iter().flat_map(|section| section.families) {
            let owner =
                ["namespace", "pod", "container", "hpc_job"].into_iter().filter(|_| family.labels.contains(&"app"));
            let labels = || family.labels.iter().copied().chain(owner.clone());
            if family.kind.as_str() == "histogram" {
                catalogue.add(&format!("{}_sum", family.name), labels());
                catalogue.add(&format!("{}_count", family.name), labels());
                catalogue.add(&format!("{}_bucket", family.name), labels().chain(["le"]));
            }
            catalogue.add(family.name, labels());
        }
        catalogue
    }

    fn with_recorded_series(rules: &[Value]) -> Self {
        let mut catalogue = Self::of_exporter();
        // Users add this label to give a program a budget of its own.
        catalogue.add("threshold:accel_frame_budget:seconds", ["app"]);
        let (thresholds, recordings): (Vec<&Value>, Vec<_>) = rules
            .iter()
            .filter(|rule| rule["record"].is_string())
            .partition(|rule| text(&rule["record"]).starts_with("threshold:"));
        for rule in thresholds.iter().chain(&recordings) {
            let name = text(&rule["record"]);
            // A rule may read its own last result.
            catalogue.add(name, []);
            let labels = catalogue.labels_of(text(&rule["expr"])).unwrap_or_else(|fault| panic!("{name}: {fault}"));
            let own = rule["labels"].as_object().into_iter().flat_map(|labels| labels.keys());
            catalogue.add(name, labels.iter().chain(own).map(String::as_str));
        }
        catalogue
    }

    fn add<'a>(&mut self, metric: &str, labels: impl IntoIterator<Item = &'a str>) {
        let labels = labels.into_iter().chain(["job", "instance"]).map(str::to_owned);
        self.0.entry(metric.to_owned()).or_default().extend(labels);
    }

    /// The labels that the expression's metrics have or that it makes, or the first name that is not declared.
    fn labels_of(&self, expression: &str) -> Result<Labels, String> {
        let tokens = tokens(expression);
        let (mut known, mut used) = (Labels::new(), Vec::new());
        let mut rest = tokens.as_slice();
        while let [token, after @ ..] = rest {
            rest = after;
            match (*token, after) {
                ("[", _) => rest = up_to(after, "]").1,
                (grouping, ["(", inside @ ..]) if GROUPINGS.contains(&grouping) => {
                    let (names, after) = up_to(inside, ")");
                    used.extend(names.iter().copied().filter(|name| is_name(name)));
                    rest = after;
                }
                // The last arguments of label_join, with a space for its separator.
                (",", [target, ",", "\" \"", sources @ ..]) => {
                    let (sources, after) = up_to(sources, ")");
                    known.insert(target.trim_matches('"').to_owned());
                    used.extend(sources.iter().map(|source| source.trim_matches('"')).filter(|source| is_name(source)));
                    rest = after;
                }
                // The last four arguments of label_replace.
                (",", [target, ",", _, ",", source, ",", _, ")", after @ ..]) if target.starts_with('"') => {
                    known.insert(target.trim_matches('"').to_owned());
                    used.extend(Some(source.trim_matches('"')).filter(|source| !source.is_empty()));
                    rest = after;
                }
                (_function, ["(", ..]) => {}
                (_aggregation, ["by" | "without", ..]) => {}
                (metric, _) if is_name(metric) && !KEYWORDS.contains(&metric) => {
                    let labels = self.0.get(metric).ok_or(format!("no metric {metric}"))?;
                    known.extend(labels.iter().cloned());
                    if let ["{", inside @ ..] = after {
                        let (matchers, after) = up_to(inside, "}");
                        if let Some(label) = matchers.iter().find(|name| is_name(name) && !labels.contains(**name)) {
                            return Err(format!("{metric} has no label {label}"));
                        }
                        rest = after;
                    }
                }
                _ => {}
            }
        }
        used.into_iter()
            .find(|label| !known.contains(*label))
            .map_or(Ok(known), |label| Err(format!("no label {label}")))
    }

    #[track_caller]
    fn assert_declared(&self, place: &str, expression: &str, shown: &[&str]) {
        let labels = self.labels_of(expression).unwrap_or_else(|fault| panic!("{place}: {fault}"));
        for label in shown {
            assert!(labels.contains(*label), "{place} shows the label {label}, which its metrics lack");
        }
    }
}

/// Words, quoted strings and single marks.
fn tokens(expression: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || "_:.$".contains(c);
    let mut tokens = Vec::new();
    let mut rest = expression.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => rest[1..].find('"').expect("a closing quote") + 2,
            _ if in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

fn up_to<'a>(tokens: &'a [&'a str], end: &str) -> (&'a [&'a str], &'a [&'a str]) {
    let index = tokens.iter().position(|token| *token == end).expect("a closing bracket");
    (&tokens[..index], &tokens[index + 1..])
}

fn assert_dashboards_declared(dashboards: &[Dashboard], rules: &[Value]) {
    let catalogue = Catalogue::with_recorded_series(rules);
    for dashboard in dashboards {
        for query in dashboard.panel_queries().iter().chain(&dashboard.annotation_queries()) {
            catalogue.assert_declared(&query.place, query.expression, &query.shown);
        }
        for variable in dashboard.variables() {
            catalogue.assert_declared(variable.name, variable.selector, &[variable.label]);
        }
    }
}

fn assert_alerts_declared(rules: &[Value]) {
    let catalogue = Catalogue::with_recorded_series(rules);
    for alert in rules.iter().filter(|rule| rule["alert"].is_string()) {
        let annotations = alert["annotations"].to_string();
        let shown: Vec<_> = annotations.split("$labels.").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
        catalogue.assert_declared(text(&alert["alert"]), text(&alert["expr"]), &shown);
    }
}

#[test]
fn dashboards_use_declared_metrics_and_labels() {
    assert_dashboards_declared(&Dashboard::all(), &rules());
}

#[test]
fn alerts_use_declared_metrics_and_labels() {
    assert_alerts_declared(&rules());
}

/// The demo raises one alert, so this is what holds the others.
#[test]
fn the_released_dashboards_and_rules_use_declared_metrics_and_labels() {
    let rules = rules_in(released("rules"));
    assert_dashboards_declared(&Dashboard::released(), &rules);
    assert_alerts_declared(&rules);
}

#[test]
fn undeclared_names_are_caught() {
    let catalogue = Catalogue::of_exporter();
    for (expression, fault) in [
        ("sum by (job) (rate(accel_throttles_total[5m] offset 1h))", "no metric accel_throttles_total"),
        (r#"accel_throttled{cause="cap"} or up"#, "accel_throttled has no label cause"),
        ("max by (instance, policy) (accel_throttled)", "no label policy"),
        (r#"label_replace(accel_throttled, "part", "$1", "model", "(.*)")"#, "no label model"),
    ] {
        assert_eq!(catalogue.labels_of(expression), Err(fault.to_owned()));
    }
}
