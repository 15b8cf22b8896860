//! One program in several pods of a node, scraped and ruled as the Prometheus Operator's resources say.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::dashboards::Dashboard;
use super::display::{self, Field};
use super::queries::{Workload, assert_all_fill, assert_rules_are_healthy, choices};
use super::{Version, kubernetes, text};
use crate::support::{Prometheus, Server, get};

/// The labels of each copy of the demo's program, and how many times as long its kernels take.
const COPIES: [(&str, f64); 6] = [
    (r#"namespace="ml",pod="cam-0",container="main","#, 1.0),
    (r#"namespace="ml",pod="cam-0",container="side","#, 1.0),
    (r#"namespace="ml",pod="cam-1",container="main","#, 1.0),
    (r#"namespace="ml",pod="cam-2",container="main","#, 3.0),
    (r#"hpc_job="42","#, 1.0),
    ("", 1.0),
];
const PROGRAMS: [&str; 6] = [
    "camera",
    "camera    42",
    "camera ml cam-0 main",
    "camera ml cam-0 side",
    "camera ml cam-1 main",
    "camera ml cam-2 main",
];

fn with_copies(line: &str) -> String {
    let Some((name, rest)) = line.split_once("{app=") else { return format!("{line}\n") };
    let (labels, value) = rest.rsplit_once(' ').unwrap();
    let copy = |(owner, factor): (&str, f64)| {
        let factor = if name == "accel_kernel_duration_seconds_sum" { factor } else { 1.0 };
        format!("{name}{{{owner}app={labels} {}\n", value.parse::<f64>().unwrap() * factor)
    };
    COPIES.map(copy).concat()
}

/// Serves the demo's scrape with copies of its program at `/busy`, and with nothing but its version at `/bare`.
fn serve_nodes(demo: &Server) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, source) = (listener.local_addr().unwrap().to_string(), format!("http://{}/metrics", demo.address));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: String =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(scrape) = get(&source) else { return };
            let start = if head.starts_with("GET /bare") { "accel_exporter_build_info" } else { "accel_" };
            let body: String = scrape.lines().filter(|line| line.starts_with(start)).map(with_copies).collect();
            let head = "HTTP/1.1 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\nConnection: close\r\n\r\n";
            let _ = stream.write_all([head, &body].concat().as_bytes());
        }
    });
    address
}

/// Every panel with its answers, where the dashboards open with these choices changed.
fn cases(prometheus: &Prometheus, chosen: &[(&str, &str)]) -> BTreeMap<String, Value> {
    let ask = |dashboard: &Dashboard| {
        let [mut variables, _] = choices(prometheus, dashboard, Workload::Pods);
        variables.extend(chosen.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        display::ask(prometheus, dashboard, &variables)
    };
    Dashboard::all().iter().flat_map(ask).collect()
}

fn names(fields: &[Field]) -> Vec<&str> {
    fields.iter().map(|field| field.name.as_str()).collect()
}

fn sentence(case: &Value) -> &str {
    text(&case["panel"]["fieldConfig"]["defaults"]["noValue"])
}

fn assert_every_program_is_shown(prometheus: &Prometheus) {
    let mut cases = cases(prometheus, &[("$instance", "a")]);
    // As for a program whose waits are not known.
    cases.get_mut("accel-kernels / table / Costliest kernels").unwrap()["answers"][4] = json!([]);
    let shown = display::show(&cases);
    for (place, fields) in &shown {
        assert_eq!(BTreeSet::from_iter(names(fields)).len(), fields.len(), "{place}: {fields:?}");
        assert!(
            !fields.is_empty() && fields.iter().all(|field| !field.name.contains(['·', '$'])),
            "{place}: {fields:?}"
        );
        assert!(!place.contains("bargauge") || !names(fields).contains(&""), "{place}: {fields:?}");
        let mut texts = fields.iter().flat_map(|field| &field.texts);
        assert!(texts.all(|text| text != sentence(&cases[place])), "{place}: {fields:?}");
    }

    let rates = &shown["accel-frames / stat / Frame rate"];
    assert_eq!(BTreeSet::from_iter(names(rates)), PROGRAMS.into());
    assert!(rates.iter().all(|rate| rate.texts[0].ends_with("fps")), "{rates:?}");
    let by_throttle = names(&shown["accel-frames / bargauge / Throttled against unthrottled frames"]);
    assert!(by_throttle.contains(&"cap (camera ml cam-2 main)"), "{by_throttle:?}");
    assert_eq!(names(&shown["accel-kernels / bargauge / Headroom"]), ["c7x_1"]);
    assert_eq!(shown["accel-throttling / stat / Data"][0].texts, ["Simulated"]);

    let kernels = &shown["accel-kernels / table / Costliest kernels"];
    let titles = ["Kernel", "Program", "Device", "Host", "Device time", "Launches", "Mean run", "p99 run", "Mean wait"];
    assert_eq!(names(kernels), titles);
    assert_eq!(kernels[1].texts.iter().map(String::as_str).collect::<BTreeSet<_>>(), PROGRAMS.into());
    assert!(kernels[6].texts.iter().all(|cell| cell.ends_with(" ms")), "{kernels:?}");
    assert!(kernels[8].texts.iter().all(|cell| cell == "-"), "{kernels:?}");

    let hosts = &shown["accel-fleet / table / Hosts that lose most time to throttling"];
    assert_eq!(names(hosts), ["Host", "Time throttled", "Most added to a frame", "Least headroom", "Accelerator load"]);
    assert!(
        hosts[0].texts == ["a"] && hosts[1].texts[0].ends_with('%') && hosts[3].texts[0].ends_with("°C"),
        "{hosts:?}"
    );

    let stragglers = &shown["accel-fleet / table / Stragglers"];
    assert_eq!(names(stragglers), ["Program", "Host", "Device", "Cause", "Slower by"]);
    let row: Vec<_> = stragglers.iter().map(|column| column.texts.join(";")).collect();
    assert_eq!(row, ["camera ml cam-2 main", "a", "mali0", "unexplained", "200%"]);
}

fn assert_one_pod_can_be_chosen(prometheus: &Prometheus) {
    let shown = display::show(&cases(prometheus, &[("$instance", "a"), ("$namespace", "ml"), ("$pod", "cam-1")]));
    let all = shown.values().flatten().flat_map(|field| field.texts.iter().chain([&field.name]));
    // `app:camera` is the component of a quota's throttle, which has no pod's labels.
    let programs: Vec<_> = all.filter(|text| text.contains("camera") && text.trim() != "app:camera").collect();
    assert!(!programs.is_empty() && programs.iter().all(|text| text.contains("camera ml cam-1 main")), "{programs:?}");
}

fn assert_a_bare_host_says_what_it_lacks(prometheus: &Prometheus) {
    let cases = cases(prometheus, &[("$instance", "bare")]);
    let shown = display::show(&cases);
    for (place, fields) in shown.iter().filter(|(place, _)| place.contains("/ stat /") || place.contains("bargauge")) {
        let answered = cases[place]["answers"][0] != json!([]);
        assert!(answered || fields[0].texts == [sentence(&cases[place])], "{place}: {fields:?}");
    }
    let held_back = &shown["accel-throttling / stat / Held back now"][0].texts[0];
    assert_eq!(held_back.trim(), "Unknown: no clock limits or throttle flags");
    assert_eq!(shown["accel-frames / stat / Data"][0].texts, ["Measured"]);
}

#[test]
fn the_dashboards_tell_pods_apart_and_find_the_straggler() {
    let mut groups = kubernetes::rule_groups();
    groups.as_array_mut().unwrap().iter_mut().for_each(|group| group["interval"] = "5s".into());
    let rules = NamedTempFile::new().unwrap();
    serde_json::to_writer(&rules, &json!({ "groups": groups })).unwrap();
    let can_display = display::is_installed();
    Version::each(|version| {
        let demo = Server::start(["demo"]);
        let nodes = serve_nodes(&demo);
        let prometheus = version.start(&json!({
            "global": { "scrape_interval": "5s" },
            "rule_files": [rules.path()],
            "scrape_configs": [kubernetes::scrape_config(&[["a", &nodes, "/busy"], ["bare", &nodes, "/bare"]])],
        }));
        assert_all_fill(&prometheus, &Dashboard::all(), Workload::Pods);
        assert_rules_are_healthy(&prometheus);
        let values = |label: &str| prometheus.api(&format!("label/{label}/values"), &[]).unwrap();
        assert_eq!((values("job"), values("namespace")), (json!(["accel-exporter"]), json!(["ml"])));
        assert_eq!(values("pod"), json!(["cam-0", "cam-1", "cam-2"]));
        assert!(!prometheus.api("labels", &[]).unwrap().to_string().contains("exported_"));
        if can_display {
            assert_every_program_is_shown(&prometheus);
            assert_one_pod_can_be_chosen(&prometheus);
            assert_a_bare_host_says_what_it_lacks(&prometheus);
        }
    });
}
