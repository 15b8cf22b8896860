//! The committed dashboards, read as Grafana reads them.

use std::path::Path;

use serde_json::Value;

use super::{files_in, items, text};
use crate::support::released;

pub struct Dashboard(pub Value);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluation {
    Instant,
    Range,
}

pub struct Query<'a> {
    /// Where a person would find it.
    pub place: String,
    pub expression: &'a str,
    pub evaluation: Evaluation,
    /// The labels that its legend, annotation text or table shows.
    pub shown: Vec<&'a str>,
}

/// A drop-down list of the values of `label` on `selector`.
pub struct Variable<'a> {
    pub name: &'a str,
    pub selector: &'a str,
    pub label: &'a str,
    /// What it stands for when the dashboard opens, unless that is its first value.
    pub everything: Option<&'a str>,
}

impl Dashboard {
    pub fn all() -> Vec<Self> {
        Self::all_in("grafana/dashboards")
    }

    /// Only their queries, and what those show.
    pub fn released() -> Vec<Self> {
        Self::all_in(released("dashboards"))
    }

    fn all_in(folder: impl AsRef<Path>) -> Vec<Self> {
        let read = |path| Self(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap());
        files_in(folder).into_iter().map(read).collect()
    }

    pub fn uid(&self) -> &str {
        text(&self.0["uid"])
    }

    pub fn panels(&self) -> impl Iterator<Item = &Value> {
        items(&self.0["panels"]).iter().filter(|panel| panel["type"] != "row")
    }

    pub fn variables(&self) -> Vec<Variable<'_>> {
        let queried = items(&self.0["templating"]["list"]).iter().filter(|variable| variable["type"] == "query");
        queried
            .map(|variable| {
                let call = text(&variable["query"]["query"]).strip_prefix("label_values(").unwrap();
                let (selector, label) = call.strip_suffix(')').unwrap().rsplit_once(", ").unwrap();
                let everything = (variable["includeAll"] == true).then(|| text(&variable["allValue"]));
                Variable { name: text(&variable["name"]), selector, label, everything }
            })
            .collect()
    }

    pub fn panel_queries(&self) -> Vec<Query<'_>> {
        let mut queries = Vec::new();
        for panel in self.panels() {
            let columns = panel["transformations"][1]["options"]["renameByName"].as_object();
            for target in items(&panel["targets"]) {
                let columns = columns.into_iter().flat_map(|names| names.keys().map(String::as_str));
                queries.push(Query {
                    place: format!("{} / {} / {}", self.uid(), text(&panel["title"]), text(&target["refId"])),
                    expression: text(&target["expr"]),
                    evaluation: if target["instant"] == true { Evaluation::Instant } else { Evaluation::Range },
                    shown: placeholders(text(&target["legendFormat"]))
                        .chain(columns.filter(|name| !name.starts_with("Value")))
                        .collect(),
                });
            }
        }
        queries
    }

    pub fn annotation_queries(&self) -> Vec<Query<'_>> {
        let annotations = items(&self.0["annotations"]["list"]).iter();
        annotations
            .map(|annotation| Query {
                place: format!("{} / annotation {}", self.uid(), text(&annotation["name"])),
                expression: text(&annotation["expr"]),
                evaluation: Evaluation::Range,
                shown: placeholders(text(&annotation["titleFormat"]))
                    .chain(placeholders(text(&annotation["textFormat"])))
                    .chain(text(&annotation["tagKeys"]).split(','))
                    .collect(),
            })
            .collect()
    }
}

fn placeholders(format: &str) -> impl Iterator<Item = &str> {
    format.split("{{").skip(1).map(|rest| rest.split_once("}}").unwrap().0)
}

#[test]
fn dashboards_work_provisioned_or_imported() {
    for dashboard in Dashboard::all() {
        assert!(dashboard.0.get("__inputs").is_none(), "provisioning does not fill in inputs");
        let variables = items(&dashboard.0["templating"]["list"]);
        let names: Vec<_> = variables.iter().map(|variable| text(&variable["name"])).collect();
        assert_eq!(names[..3], ["datasource", "job", "instance"]);
        let annotations = items(&dashboard.0["annotations"]["list"]);
        for user in dashboard.panels().chain(&variables[1..]).chain(annotations) {
            assert_eq!(user["datasource"]["uid"], "${datasource}", "{user}");
        }
    }
}

#[test]
fn panels_explain_themselves_and_do_not_overlap() {
    for dashboard in Dashboard::all() {
        let mut taken = std::collections::HashSet::new();
        for panel in dashboard.panels() {
            let fields = &panel["fieldConfig"]["defaults"];
            for wanted in [&panel["title"], &panel["description"], &fields["unit"], &fields["noValue"]] {
                assert!(!text(wanted).is_empty(), "{panel}");
            }
            let [x, y, width, height] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
            let mut cells = (x..x + width).flat_map(|column| (y..y + height).map(move |row| (column, row)));
            assert!(x + width <= 24 && cells.all(|cell| taken.insert(cell)), "{}", panel["title"]);
        }
    }
}

#[test]
fn each_dashboard_links_to_the_others() {
    let dashboards = Dashboard::all();
    assert_eq!(dashboards.len(), 4);
    for dashboard in &dashboards {
        for other in dashboards.iter().filter(|other| other.uid() != dashboard.uid()) {
            let path = format!("/d/{}?", other.uid());
            assert!(items(&dashboard.0["links"]).iter().any(|link| text(&link["url"]).starts_with(&path)), "{path}");
        }
    }
}
