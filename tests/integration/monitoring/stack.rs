//! The demo under a real Prometheus and Alertmanager, queried as Grafana would.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::dashboards::{Dashboard, Evaluation, Query};
use super::{items, prometheus_configuration, text, yaml};
use crate::support::{Process, Prometheus, Server, eventually, free_port, get, project_file, released, require};

const RANGE_SECONDS: u64 = 900;
/// What Grafana works out from a scrape interval of 5 s.
const STEP: &str = "5s";
const RATE_INTERVAL: &str = "20s";

type Variables = BTreeMap<String, String>;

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

fn scraping(demo: &Server) -> Value {
    let mut configuration = prometheus_configuration();
    configuration["scrape_configs"].as_array_mut().unwrap().retain(|job| job["job_name"] == "accel-demo");
    configuration["scrape_configs"][0]["static_configs"][0]["targets"] = json!([demo.address]);
    configuration
}

fn start_prometheus(demo: &Server, alertmanager: &str) -> Prometheus {
    let mut configuration = scraping(demo);
    configuration["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = json!([alertmanager]);
    Prometheus::start(&configuration.to_string(), &[])
}

/// A server of its own, since today's rules record series of the same names and would answer for these.
fn start_prometheus_with_released_rules(demo: &Server) -> Prometheus {
    let mut configuration = scraping(demo);
    configuration["rule_files"] = json!([released("rules/*.yml")]);
    configuration.as_object_mut().unwrap().remove("alerting");
    Prometheus::start(&configuration.to_string(), &[])
}

fn filled(expression: &str, variables: &Variables) -> String {
    let filled = variables.iter().fold(expression.to_owned(), |text, (name, value)| text.replace(name, value));
    assert!(!filled.replace("\"$1\"", "").contains('$'), "an unknown variable in {filled}");
    filled
}

/// The values that a dashboard opens with, and the first choice of each list.
fn choices(prometheus: &Prometheus, dashboard: &Dashboard) -> [Variables; 2] {
    let built_in = [("$__range", format!("{RANGE_SECONDS}s")), ("$__rate_interval", RATE_INTERVAL.to_owned())];
    let mut opening: Variables = built_in.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let mut first = opening.clone();
    for variable in dashboard.variables() {
        let selector = filled(variable.selector, &opening);
        let value = eventually(&format!("a value of {} in {}", variable.name, dashboard.uid()), || {
            let values = prometheus.api(&format!("label/{}/values", variable.label), &[("match[]", &selector)])?;
            values[0].as_str().map(str::to_owned)
        });
        opening.insert(format!("${}", variable.name), variable.everything.unwrap_or(&value).to_owned());
        first.insert(format!("${}", variable.name), value);
    }
    [opening, first]
}

/// The series that come back; panics if Prometheus refuses the query.
fn evaluate(prometheus: &Prometheus, query: &Query, variables: &Variables) -> Vec<Value> {
    let expression = filled(query.expression, variables);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let (start, end) = ((now - RANGE_SECONDS).to_string(), now.to_string());
    let data = match query.evaluation {
        Evaluation::Instant => prometheus.api("query", &[("query", &expression)]),
        Evaluation::Range => {
            prometheus.api("query_range", &[("query", &expression), ("start", &start), ("end", &end), ("step", STEP)])
        }
    };
    items(&data.unwrap_or_else(|| panic!("{}: Prometheus refused {expression}", query.place))["result"]).to_vec()
}

fn values(series: &Value) -> impl Iterator<Item = f64> {
    let points = items(&series["values"]).iter().chain(series.get("value"));
    points.map(|point| text(&point[1]).parse().unwrap())
}

/// Waits for data that has every label which the query shows, and checks that a person can read it.
fn assert_fills(prometheus: &Prometheus, query: &Query, variables: &Variables) {
    let has = |series: &Value| query.shown.iter().all(|label| series["metric"].get(label).is_some());
    let found =
        eventually(&query.place, || Some(evaluate(prometheus, query, variables)).filter(|found| found.iter().any(has)));
    assert!(found.iter().flat_map(values).all(f64::is_finite), "{}: {found:?}", query.place);
    let legend = |series: &Value| query.shown.iter().map(|label| series["metric"][label].to_string()).collect();
    let legends: BTreeSet<Vec<_>> = found.iter().map(legend).collect();
    assert_eq!(legends.len(), found.len(), "{}: two series share a legend: {found:?}", query.place);
}

fn assert_all_fill(prometheus: &Prometheus, dashboards: &[Dashboard]) {
    for dashboard in dashboards {
        let [opening, narrowed] = choices(prometheus, dashboard);
        for query in dashboard.panel_queries().iter().chain(&dashboard.annotation_queries()) {
            assert_fills(prometheus, query, &opening);
            evaluate(prometheus, query, &narrowed);
        }
    }
}

fn assert_rules_are_healthy(prometheus: &Prometheus) {
    let groups = prometheus.api("rules", &[]).unwrap();
    for rule in items(&groups["groups"]).iter().flat_map(|group| items(&group["rules"])) {
        assert_ne!(rule["health"], "err", "{rule}");
    }
}

/// The one query at `place`, as the dashboard opens.
fn series_at(prometheus: &Prometheus, dashboards: &[Dashboard], place: &str) -> Vec<Value> {
    let dashboard = dashboards.iter().find(|dashboard| place.starts_with(dashboard.uid())).unwrap();
    let query = dashboard.panel_queries().into_iter().find(|query| query.place == place).unwrap();
    evaluate(prometheus, &query, &choices(prometheus, dashboard)[0])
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

fn assert_todays_files_work(demo: &Server, alertmanager: &Alertmanager) {
    let began = Instant::now();
    let prometheus = start_prometheus(demo, &alertmanager.address);
    assert_all_fill(&prometheus, &Dashboard::all());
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
fn assert_released_files_work(demo: &Server) {
    let prometheus = start_prometheus_with_released_rules(demo);
    assert_all_fill(&prometheus, &Dashboard::released());
    eventually("the released alert", || prometheus.query("ALERTS{alertname='AccelClockCapped',alertstate='firing'}"));
    assert_tells_the_phone_story(&prometheus, &Dashboard::released());
    assert_rules_are_healthy(&prometheus);
}

#[test]
fn the_demo_fills_every_dashboard_and_raises_an_alert() {
    if !require(&["prometheus", "prometheus-alertmanager"]) {
        return;
    }
    let alertmanager = Alertmanager::start();
    let demo = Server::start(["demo"]);
    // Side by side, since both spend their time waiting for the same story.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("the released dashboards and rules".into());
        thread.spawn_scoped(scope, || assert_released_files_work(&demo)).unwrap();
        assert_todays_files_work(&demo, &alertmanager);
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
    let variables = [("$job", ".+"), ("$instance", ".+"), ("$app", ".+"), ("$__rate_interval", RATE_INTERVAL)];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    for dashboards in [Dashboard::all(), Dashboard::released()] {
        let frames = dashboards.iter().find(|dashboard| dashboard.uid() == "accel-frames").unwrap();
        let mut quantiles = frames.panel_queries();
        quantiles.retain(|query| query.expression.contains("histogram_quantile"));
        assert_eq!(quantiles.len(), 3);
        quantiles.iter().for_each(|query| assert_fills(&prometheus, query, &variables));
    }
}
