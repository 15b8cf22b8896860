//! Where the time of the accuracy benchmark's loops goes, on PoCL.

use std::process::Command;

use serde_json::Value;

use super::receiver::private_address;
use crate::support::{binary, project_file, require, require_pocl};

/// The mean frame's phases. `words` are those of `loop.c`.
fn phases(words: &str) -> Option<impl Fn(&str) -> f64 + use<>> {
    let folder = tempfile::tempdir().ok().filter(|_| require_pocl() && require(&["cc"]))?;
    let (source, program) = (project_file("bench/accuracy/programs/loop.c"), folder.path().join("loop"));
    let built =
        Command::new("cc").arg(source).arg("-o").arg(&program).args(["-O2", "-lOpenCL", "-lm", "-pthread"]).status();
    assert!(built.unwrap().success());
    let mut run = binary();
    run.args(["run", "--frame-kernel=convert", "--json=report.json", "--"]).arg(program).args(words.split(' '));
    run.env("ACCEL_EXPORTER_ADDRESS", private_address()).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let done = run.current_dir(&folder).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    let report: Value = serde_json::from_slice(&std::fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    println!("{}", report["frames"]);
    Some(move |phase: &str| report["frames"]["phase_seconds"][phase].as_f64().unwrap())
}

#[test]
fn a_thread_that_is_parked_in_a_wait_hides_no_work() {
    let Some(phase) = phases("parked finish 0 2 10 1 none 0 1") else { return };
    assert!(phase("host_work") > 0.005);
}

#[test]
fn neither_polls_nor_the_drivers_threads_are_host_work() {
    for wait in ["spin", "callback"] {
        let Some(phase) = phases(&format!("serial {wait} 0 40 0.1 1 none 0 1")) else { return };
        assert!(phase("kernels") > 4.0 * phase("host_work"), "{wait}");
    }
}

#[test]
fn builds_count_in_a_pool_whose_other_workers_launch_meanwhile() {
    let Some(phase) = phases("pool finish 0 2 1 1 build 0 1") else { return };
    assert!(phase("compilation") > phase("host_work"));
}

#[test]
fn a_build_counts_in_a_frame_only_on_its_thread() {
    let Some(phase) = phases("serial finish 0 2 1 1 build 0 1") else { return };
    assert!(phase("compilation") > 0.0);
    assert_eq!(phases("builder finish 0 2 1 1 none 0 1").unwrap()("compilation"), 0.0);
}
