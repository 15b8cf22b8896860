//! `exec`, `unpack`, and the forms that `env` prints for containers.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::pod_spec;
use crate::probe::lab::Lab;
use crate::support::{FixtureHost, assert_golden, binary, project_file};

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.env_remove("ACCEL_EXPORTER_ADDRESS").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_shipped_pod_and_cdi_spec_are_what_env_prints() {
    let lines = printed(binary().args(["env", "--format=pod"]).env("OPENCL_LAYERS", "/of/this/host.so"));
    let (lines, pod): (Value, _) = (serde_norway::from_str(&lines).unwrap(), pod_spec("pod.yaml"));
    let container = &pod["containers"][0];
    assert_eq!([&lines["env"], &lines["volumeMounts"]], [&container["env"], &container["volumeMounts"]]);
    assert_eq!((&lines["volumes"], lines["volumes"].as_array().unwrap().len()), (&pod["volumes"], 1));

    let folder = TempDir::new().unwrap();
    let spec = printed(binary().args(["env", "--format=cdi", "--probe-dir"]).arg(folder.path()));
    assert!(!spec.contains("\"LD_") && !lines.to_string().contains("\"LD_"), "{spec}");
    assert!(folder.path().join("accel-probe-current/libaccel_probe.so").is_file());
    let spec = spec.replace(folder.path().to_str().unwrap(), "/var/lib/accel-probe");
    assert_golden(&project_file("packaging/cdi/accel-exporter.json"), &spec);
}

#[test]
fn the_variables_alone_reach_opencl_through_its_loader() {
    let Some(lab) = Lab::pocl() else { return };
    let host = FixtureHost::new("");
    let server = host.serve();
    let mut env = binary();
    env.args(["env", "--format=cdi", "--exporter-address", &server.probe_address, "--probe-dir"])
        .arg(lab.path("volume"));
    let spec: Value = serde_json::from_str(&printed(&mut env)).unwrap();
    let variables = spec["devices"][0]["containerEdits"]["env"].as_array().unwrap();
    let variables = variables.iter().map(|line| line.as_str().unwrap().split_once('=').unwrap());
    assert!(lab.shell("./on_pocl simple").envs(variables).status().unwrap().success());
    server.scrape_until("its launches", |now| now.value("accel_kernel_launches_total", &[]) == Some(10.0));
}

#[test]
fn a_name_stays_text_in_a_pod() {
    let lines = printed(binary().args(["env", "--format=pod", "--app", "a: $(HOME)\n- b"]));
    let lines: Value = serde_norway::from_str(&lines).unwrap();
    let app = lines["env"].as_array().unwrap().iter().find(|variable| variable["name"] == "ACCEL_EXPORTER_APP");
    assert_eq!(app.unwrap()["value"], "a: $$(HOME)\n- b");
}

#[test]
fn the_volume_can_be_filled_again_and_is_readable_under_any_umask() {
    let folder = TempDir::new().unwrap();
    let twice = "umask 077; for _ in 1 2; do \"$0\" unpack --probe-dir new/volume || exit; done";
    printed(Command::new("sh").args(["-c", twice, env!("CARGO_BIN_EXE_accel-exporter")]).current_dir(&folder));
    for path in ["new/volume", "new/volume/accel-exporter", "new/volume/accel-probe-current/"] {
        assert_eq!(folder.path().join(path).metadata().unwrap().permissions().mode() & 0o777, 0o755, "{path}");
    }
    assert_eq!(folder.path().join("new/volume").read_dir().unwrap().count(), 3);
}

#[test]
fn exec_becomes_the_program_and_adds_to_its_paths() {
    let folder = TempDir::new().unwrap();
    let mut command = binary();
    command.args(["exec", "--probe-dir"]).arg(folder.path()).args(["--", "sh", "-c"]);
    command.arg("echo $PPID $ACCEL_EXPORTER_FORCE_PROFILING $LD_LIBRARY_PATH $OPENCL_LAYERS; exit 7");
    command.env("LD_LIBRARY_PATH", "/of/the/image").env("ACCEL_EXPORTER_FORCE_PROFILING", "0");
    let output = command.env("OPENCL_LAYERS", "/v/accel-probe-current/libaccel_probe.so").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let [parent, profiling, paths, layers] = Vec::from_iter(text.split_whitespace())[..] else { panic!("{text}") };
    assert_eq!((output.status.code(), parent, profiling), (Some(7), &*std::process::id().to_string(), "0"));
    assert!(paths.starts_with(folder.path().to_str().unwrap()) && paths.ends_with(":/of/the/image"), "{paths}");
    assert!(!layers.contains(':'), "{layers}");
}

#[test]
fn exec_runs_the_program_even_with_no_place_for_the_probe() {
    let exec = |program| binary().args(["exec", "--probe-dir=/dev/null/none", "--", program]).output().unwrap();
    let output = exec("true");
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("is not timed"), "{output:?}");
    assert_eq!(exec("no-such-program").status.code(), Some(127));
}
