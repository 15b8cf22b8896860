//! The Prometheus Operator's resources.

use serde_json::{Value, json};

use super::{items, yaml};
use crate::support::project_file;

fn spec(file: &str) -> Value {
    yaml(project_file("prometheus/kubernetes").join(file))["spec"].take()
}

pub fn rule_groups() -> Value {
    spec("prometheusrule.yaml")["groups"].take()
}

/// As the operator makes it from the PodMonitor, for exporters that are each given as node, address and path.
pub fn scrape_config(targets: &[[&str; 3]]) -> Value {
    let endpoint = &spec("podmonitor.yaml")["podMetricsEndpoints"][0];
    let relabelings = endpoint["relabelings"].to_string();
    let relabelings = relabelings.replace("sourceLabels", "source_labels").replace("targetLabel", "target_label");
    let target = |[node, address, path]: &[&str; 3]| {
        let labels = json!({
            "__meta_kubernetes_pod_node_name": node,
            "__metrics_path__": path,
            "namespace": "monitoring",
            "pod": "accel-exporter-x7k2p",
            "container": "exporter",
        });
        json!({ "targets": [address], "labels": labels })
    };
    json!({
        "job_name": "monitoring/accel-exporter",
        "honor_labels": endpoint["honorLabels"],
        "relabel_configs": serde_json::from_str::<Value>(&relabelings).unwrap(),
        "static_configs": targets.iter().map(target).collect::<Vec<_>>(),
    })
}

#[test]
fn the_prometheus_rule_holds_the_rule_files_with_every_expression_as_text() {
    let files = ["thresholds", "recording", "alerts"].map(|name| project_file(&format!("prometheus/rules/{name}.yml")));
    assert_eq!(files.len(), super::files_in("prometheus/rules").len());
    let mut groups: Vec<_> = files.into_iter().flat_map(|file| items(&yaml(file)["groups"]).to_vec()).collect();
    for rule in groups.iter_mut().flat_map(|group| group["rules"].as_array_mut().unwrap()) {
        if rule["expr"].is_number() {
            rule["expr"] = rule["expr"].to_string().into();
        }
    }
    assert!(items(&rule_groups()) == groups, "run prometheus/kubernetes/build.sh");
}

#[test]
fn the_pod_monitor_finds_the_daemon_set() {
    let (monitor, daemons) = (spec("podmonitor.yaml"), yaml(project_file("packaging/kubernetes/daemonset.yaml")));
    assert_eq!(monitor["selector"], daemons["spec"]["selector"]);
    let port = &daemons["spec"]["template"]["spec"]["containers"][0]["ports"][0]["name"];
    assert_eq!(&monitor["podMetricsEndpoints"][0]["port"], port);
}
