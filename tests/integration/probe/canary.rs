//! `--collector.canary`.

use std::path::PathBuf;
use std::process::Command;

use super::lab::Lab;
use crate::support::{Scrape, Server, binary, eventually, require_pocl};

fn exporter(timeout: &str) -> Command {
    let mut command = binary();
    command.args(["--collector.disable-defaults", "--collector.canary", "--collector.canary.interval=50ms"]);
    command.args(["--collector.canary.timeout", timeout]).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

fn success(scrape: &Scrape) -> Option<f64> {
    scrape.value("accel_collector_success", &[("collector", "canary")])
}

fn timed(scrape: &Scrape, more: &[(&str, &str)]) -> f64 {
    let labels = [&[("app", "accel-canary"), ("kernel", "canary")], more].concat();
    scrape.value("accel_kernel_duration_seconds_count", &labels).unwrap_or(0.0)
}

fn children(server: &Server) -> Vec<PathBuf> {
    let parent = server.process.id() as i32;
    let processes = procfs::process::all_processes().unwrap().filter_map(|process| process.ok()?.stat().ok());
    processes.filter(|stat| stat.ppid == parent).map(|stat| format!("/proc/{}", stat.pid).into()).collect()
}

#[test]
fn it_is_off_by_default_and_when_on_its_kernel_is_timed_until_the_exporter_goes() {
    if !require_pocl() {
        return;
    }
    let plain = Server::start(["--collector.disable-defaults"]);
    assert_eq!((success(&plain.scrape()), children(&plain)), (None, Vec::new()));

    let server = Server::launch(&mut exporter("5m"));
    server.scrape_until("three runs", |scrape| timed(scrape, &[]) >= 3.0 && success(scrape) == Some(1.0));
    let [child] = children(&server).try_into().unwrap();
    drop(server);
    // An orphan that nobody has reaped has no executable either.
    eventually("the canary to end", || child.join("exe").read_link().is_err().then_some(()));
}

#[test]
fn a_driver_that_hangs_or_crashes_costs_only_the_canary_which_comes_back() {
    let Some(lab) = Lab::empty() else { return };
    lab.build_driver("libOpenCL.so.1");
    let (hang, crash) = (lab.path("hang"), lab.path("crash"));
    let mut command = exporter("2s");
    command.env("LD_LIBRARY_PATH", lab.path("")).env("FAKE_HANG", &hang).env("FAKE_CRASH", &crash);
    let server = Server::launch(&mut command);
    for fault in [&hang, &crash] {
        server.scrape_until("success", |scrape| success(scrape) == Some(1.0));
        std::fs::write(fault, "").unwrap();
        let failed = server.scrape_until("failure", |scrape| success(scrape) == Some(0.0));
        if fault == &hang {
            let healthy = [("device", "0000:3b:00.0")];
            server.scrape_until("the other card", |scrape| timed(scrape, &healthy) > timed(&failed, &healthy) + 5.0);
        }
        std::fs::remove_file(fault).unwrap();
    }
    server.scrape_until("success", |scrape| success(scrape) == Some(1.0));
    assert_eq!(children(&server).len(), 1);
    let log = server.process.log();
    assert!(log.contains("Fake GPU gave no answer in 2s") && log.contains("may have crashed"), "{log}");
}

#[test]
fn a_host_without_opencl_gets_a_failure_and_the_reason() {
    let mut server = Server::launch(exporter("5m").env("ACCEL_EXPORTER_OPENCL_LIBRARY", "/nonexistent"));
    server.scrape_until("failure", |scrape| success(scrape) == Some(0.0));
    server.process.wait_for_line("no OpenCL platform");
}
