//! Metrics' names, types and labels, and the values that the same hardware gives.

use std::fmt::Write;

use super::{Facts, assert_kept, assert_kept_once_settled};
use crate::support::{FixtureHost, Scrape, Series, Server, project_file, released, rounded};

/// Labels whose values are the exporter's own words, which queries match on.
const VOCABULARIES: [&str; 5] = ["cause", "limit", "phase", "reason", "throttle"];

/// With all of its labels, since one more would make it another series.
pub fn identity(series: &Series) -> String {
    let labels: Vec<_> = series.labels.iter().map(|(name, value)| format!("{name}={value:?}")).collect();
    format!("{}{{{}}}", series.name, labels.join(","))
}

fn types(scrape: &Scrape) -> impl Iterator<Item = String> {
    scrape.text.lines().filter_map(|line| line.strip_prefix("# TYPE ")).map(|rest| rest.replace(' ', " is a "))
}

/// The page is generated from the declarations, so it has also what only real hardware gives.
#[test]
fn every_metric_is_declared_with_its_type_and_labels() {
    let mut facts = Facts::new();
    for row in std::fs::read_to_string(project_file("docs/metrics.md")).unwrap().replace('`', "").lines() {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        if let ["", name, kind @ ("gauge" | "counter" | "histogram"), labels, ..] = cells[..] {
            facts.insert(format!("{name} is a {kind}"));
            facts.extend(labels.split_terminator(", ").map(|label| format!("{name} has {label}")));
        }
    }
    assert_kept("metrics.txt", &facts);
}

#[test]
fn the_demo_serves_the_same_types_labels_and_words() {
    let demo = Server::start(["demo"]);
    assert_kept_once_settled("demo.txt", || {
        let scrape = demo.scrape();
        let mut facts: Facts = types(&scrape).collect();
        for Series { name, labels, .. } in &scrape.series {
            facts.insert(format!("{name}{{{}}}", labels.keys().cloned().collect::<Vec<_>>().join(",")));
            let words = labels.iter().filter(|(label, _)| VOCABULARIES.contains(&label.as_str()));
            facts.extend(words.map(|(label, word)| format!("{name} has {label}={word:?}")));
        }
        facts
    });
}

/// Gauges with their values. Counters grow with time, so they have none here.
fn readings(scrape: &Scrape) -> Facts {
    let mut facts = Facts::new();
    let of_the_exporter =
        ["accel_collector_duration", "accel_collector_age", "accel_exporter", "accel_limit", "process"];
    for series in scrape.series.iter().filter(|series| !of_the_exporter.iter().any(|own| series.name.starts_with(own)))
    {
        let mut fact = identity(series);
        if !series.name.ends_with("_total") {
            write!(fact, " {}", rounded(series.value)).unwrap();
        }
        facts.insert(fact);
    }
    facts
}

#[test]
fn the_same_files_give_the_same_series() {
    for name in ["amdgpu", "fpga", "phone", "x86-laptop"] {
        let host = FixtureHost::new(&std::fs::read_to_string(released(&format!("hosts/{name}.host"))).unwrap());
        let server = host.serve();
        assert_kept_once_settled(&format!("hosts/{name}.txt"), || readings(&server.scrape()));
    }
}

#[test]
fn the_same_ti_console_gives_the_same_series() {
    let host = FixtureHost::new("");
    let feed = format!("--ti.feed-command=cat '{}'; exec sleep 600", released("ti-console.txt").display());
    let flags = [&feed, "--ti.feed-timeout=1h", "--ti.model-gmacs=20", "--ti.wanted-fps=30"].map(String::from);
    let server = Server::start(host.flags().into_iter().chain(flags));
    assert_kept_once_settled("hosts/ti.txt", || readings(&server.scrape()));
}
