//! The demo under a real Prometheus and Alertmanager, queried as Grafana would.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::dashboards::Dashboard;
use super::queries::Workload::OneProgram;
use super::queries::{
    RATE_INTERVAL, assert_all_fill, assert_fills, assert_rules_are_healthy, choices, evaluate, values,
};
use super::{Version, prometheus_configuration, text, yaml};
use crate::support::{Process, Prometheus, Server, eventually, free_port, get, project_file, released, require};

struct Alertmanager {
    address: String,
    webhook: TcpListener,
    _process: Process,
    _folder: TempDir,
}

impl Alertmanager {
    /// With the stack's configuration, and a webhook added as its comment suggests.
    fn start() -> Self {
        let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
        webhook.set_nonblocking(true).unwrap();
        let mut configuration = yaml(project_file("prometheus/alertmanager.yml"));
        let url = format!("http://{}/", webhook.local_addr().unwrap());
        configuration["receivers"][0]["webhook_configs"] = json!([{ "url": url }]);
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("alertmanager.yml"), configuration.to_string()).unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new("prometheus-alertmanager");
        command.current_dir(folder.path()).arg(format!("--web.listen-address={address}"));
        command.args(["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]);
        let process = Process::start(&mut command);
        eventually("Alertmanager", || get(&format!("http://{address}/-/ready")));
        Self { address, webhook, _process: process, _folder: folder }
    }

    fn next_notification(&self) -> Value {
        let (mut stream, _) = eventually("a notification", || self.webhook.accept().ok());
        let mut request = BufReader::new(&stream);
        let head = request.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let length = head.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last().unwrap();
        let notification = serde_json::from_reader(request.take(length)).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
        notification
    }
}

fn scraping(version: Version, demo: &Server) -> Value {
    let mut configuration = prometheus_configuration(version);
    configuration["scrape_configs"].as_array_mut().unwrap().retain(|job| job["job_name"] == "accel-demo");
    configuration["scrape_configs"][0]["static_configs"][0]["targets"] = json!([demo.address]);
    configuration
}

fn start_prometheus(version: Version, demo: &Server, alertmanager: &str) -> Prometheus {
    let mut configuration = scraping(version, demo);
    configuration["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = json!([alertmanager]);
    version.start(&configuration)
}

/// A server of its own, since today's rules record series of the same names and would answer for these.
fn start_prometheus_with_released_rules(version: Version, demo: &Server) -> Prometheus {
    let mut configuration = scraping(version, demo);
    configuration["rule_files"] = json!([released("rules/*.yml")]);
    configuration.as_object_mut().unwrap().remove("alerting");
    version.start(&configuration)
}

/// The one query at `place`, as the dashboard opens.
fn series_at(prometheus: &Prometheus, dashboards: &[Dashboard], place: &str) -> Vec<Value> {
    let dashboard = dashboards.iter().find(|dashboard| place.starts_with(dashboard.uid())).unwrap();
    let query = dashboard.panel_queries().into_iter().find(|query| query.place == place).unwrap();
    evaluate(prometheus, &query, &choices(prometheus, dashboard, OneProgram)[0])
}

fn assert_tells_the_phone_story(prometheus: &Prometheus, dashboards: &[Dashboard]) {
    let by = |label: &str, place: &str| -> BTreeMap<String, f64> {
        let last = |series: &Value| (text(&series["metric"][label]).to_owned(), values(series).last().unwrap());
        series_at(prometheus, dashboards, place).iter().map(last).collect()
    };
    // If the first scrape came late, unthrottled frames are first seen when the story begins again.
    let frames = eventually("frames of both kinds", || {
        Some(by("throttle", "accel-frames / Throttled against unthrottled frames / A"))
            .filter(|frames| frames.len() > 1)
    });
    assert!((0.06..0.08).contains(&frames["none"]) && (0.13..0.17).contains(&frames["cap"]), "{frames:?}");
    let throttled = by("part", "accel-throttling / Time throttled / A");
    assert!(throttled.contains_key("Cortex-X3"), "{throttled:?}");
    let causes = by("cause", "accel-frames / Causes over time / A");
    assert!(["cap", "migration", "governor"].iter().all(|cause| causes.contains_key(*cause)), "{causes:?}");
}

fn assert_todays_files_work(version: Version, demo: &Server, alertmanager: &Alertmanager) {
    let began = Instant::now();
    let prometheus = start_prometheus(version, demo, &alertmanager.address);
    assert_all_fill(&prometheus, &Dashboard::all(), OneProgram);
    let native = prometheus.query("histogram_count(accel_frame_duration_seconds)");
    assert_eq!(native.is_some(), version == Version::Three);
    println!("every query had data {:.0?} after the demo began", began.elapsed());

    let notification = alertmanager.next_notification();
    let alert = &notification["alerts"][0];
    assert_eq!(alert["status"], "firing");
    assert_eq!(alert["labels"]["alertname"], "AccelClockCapped");
    let summary = format!("{} on demo-phone runs at a lowered clock limit", text(&alert["labels"]["component"]));
    assert_eq!(alert["annotations"]["summary"], summary);
    assert_tells_the_phone_story(&prometheus, &Dashboard::all());
    assert_rules_are_healthy(&prometheus);
}

/// Users keep their dashboards and rules when they upgrade the exporter.
fn assert_released_files_work(version: Version, demo: &Server) {
    let prometheus = start_prometheus_with_released_rules(version, demo);
    assert_all_fill(&prometheus, &Dashboard::released(), OneProgram);
    eventually("the released alert", || prometheus.query("ALERTS{alertname='AccelClockCapped',alertstate='firing'}"));
    assert_tells_the_phone_story(&prometheus, &Dashboard::released());
    assert_rules_are_healthy(&prometheus);
}

#[test]
fn the_demo_fills_every_dashboard_and_raises_an_alert() {
    if !require(&["prometheus-alertmanager"]) {
        return;
    }
    Version::each(|version| {
        let alertmanager = Alertmanager::start();
        let demo = Server::start(["demo"]);
        // Side by side, since both spend their time waiting for the same story.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name(format!("the released files, version {version:?}"));
            thread.spawn_scoped(scope, || assert_released_files_work(version, &demo)).unwrap();
            assert_todays_files_work(version, &demo, &alertmanager);
        });
    });
}

/// With this flag, Prometheus 2 keeps no classic series, so only the native half of each query can answer.
#[test]
fn quantiles_come_from_native_histograms_where_there_are_any() {
    if !require(&["prometheus"]) {
        return;
    }
    let demo = Server::start(["demo"]);
    let prometheus = Prometheus::scraping(&demo.address, &["--enable-feature=native-histograms"]);
    let variables = ["$job", "$instance", "$namespace", "$pod", "$app"].map(|name| (name, ".*"));
    let variables = variables.into_iter().chain([("$__rate_interval", RATE_INTERVAL)]);
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    for dashboards in [Dashboard::all(), Dashboard::released()] {
        let frames = dashboards.iter().find(|dashboard| dashboard.uid() == "accel-frames").unwrap();
        let mut quantiles = frames.panel_queries();
        quantiles
            .retain(|query| query.place.contains("/ Frame time /") && query.expression.contains("histogram_quantile"));
        assert_eq!(quantiles.len(), 3);
        quantiles.iter().for_each(|query| assert_fills(&prometheus, query, &variables));
    }
}
