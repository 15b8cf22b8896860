//! Whose program it is, and the probe in containers.

mod launching;
mod node;
mod owners;
mod runc;

use serde_json::Value;

use crate::support::project_file;

/// The pod's spec in one of our manifests.
fn pod_spec(file: &str) -> Value {
    let text = std::fs::read_to_string(project_file("packaging/kubernetes").join(file)).unwrap();
    let spec = serde_norway::from_str::<Value>(&text).unwrap()["spec"].take();
    spec.get("template").map_or(&spec, |template| &template["spec"]).clone()
}
