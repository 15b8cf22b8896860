//! The Compose files, as Docker Compose itself resolves them. This needs no Docker engine.

use std::path::Path;
use std::process::Command;

use clap::error::ErrorKind;
use serde_json::Value;

use super::{items, text, yaml};
use crate::support::{available, project_file};

/// With every profile and the NVIDIA override.
fn services() -> Option<Value> {
    let resolve = |program: &[&str]| {
        let mut command = Command::new(program[0]);
        command.args(&program[1..]).current_dir(project_file("."));
        command.args(["-f", "docker-compose.yml", "-f", "docker-compose.nvidia.yml", "--profile", "demo"]);
        command.args(["config", "--format", "json"]).output().unwrap()
    };
    let installed = |program: &&[&str]| {
        Command::new(program[0]).args(&program[1..]).arg("version").output().is_ok_and(|output| output.status.success())
    };
    let program = [&["docker", "compose"][..], &["docker-compose"]].into_iter().find(installed);
    available(program.is_some(), "Docker Compose");
    let output = resolve(program?);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(serde_json::from_slice::<Value>(&output.stdout).unwrap()["services"].take())
}

fn web_address(service: &Value) -> String {
    let flag = items(&service["command"]).iter().find_map(|word| text(word).strip_prefix("--web.listen-address="));
    let setting = |name: &str| text(&service["environment"][name]);
    flag.map_or_else(|| format!("{}:{}", setting("GF_SERVER_HTTP_ADDR"), setting("GF_SERVER_HTTP_PORT")), str::to_owned)
}

#[test]
fn services_are_pinned_unprivileged_and_on_loopback() {
    let Some(services) = services() else { return };
    for (name, service) in services.as_object().unwrap() {
        assert!(web_address(service).starts_with("127.0.0.1:"), "{name}");
        assert!(service["privileged"].is_null() && service["cap_drop"][0] == "ALL", "{name}");
        if let Some(image) = service["image"].as_str() {
            assert_eq!(image.split_once(':').unwrap().1.split('.').count(), 3, "{image} is not one release");
        }
        for mount in items(&service["volumes"]).iter().filter(|mount| mount["type"] == "bind") {
            assert!(mount["read_only"] == true && Path::new(text(&mount["source"])).exists(), "{mount}");
        }
    }
    assert_eq!(services["exporter"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"], "nvidia");
}

#[test]
fn services_find_each_other() {
    let Some(services) = services() else { return };
    let prometheus = yaml(project_file("prometheus/prometheus.yml"));
    let target = |config: &Value| text(&config["static_configs"][0]["targets"][0]).to_owned();
    assert_eq!(target(&prometheus["scrape_configs"][0]), web_address(&services["exporter"]));
    assert_eq!(target(&prometheus["scrape_configs"][1]), web_address(&services["demo"]));
    assert_eq!(target(&prometheus["alerting"]["alertmanagers"][0]), web_address(&services["alertmanager"]));
    let grafana = &yaml(project_file("grafana/provisioning/datasources/prometheus.yml"))["datasources"][0];
    assert_eq!(grafana["url"], format!("http://{}", web_address(&services["prometheus"])));
    assert_eq!(grafana["jsonData"]["timeInterval"], prometheus["global"]["scrape_interval"]);
}

#[test]
fn the_exporter_accepts_the_flags_that_it_is_given() {
    let Some(services) = services() else { return };
    for name in ["exporter", "demo"] {
        let words = ["accel-exporter"].into_iter().chain(items(&services[name]["command"]).iter().map(text));
        // Paths that only the container has are not this test's concern.
        if let Err(error) = accel_exporter::cli::command().try_get_matches_from(words) {
            assert!(error.kind() == ErrorKind::ValueValidation && error.to_string().contains("/host/"), "{error}");
        }
    }
}
