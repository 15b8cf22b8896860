//! What goes wrong in the server is said, and mended where it can be.

use std::process::Command;

use accel_exporter::workload::Socket;
use accel_protocol::Address;

use super::site::{Site, users};
use crate::support::{Process, Scrape, binary, eventually, get, require, require_native, say_skipped};

#[test]
fn a_configuration_that_protects_nothing_is_warned_of() {
    for (contents, warned) in [("", true), ("# basic_auth_users:\n", true), (&users("reader", "secret"), false)] {
        let site = Site::new();
        let server = site.serve(contents);
        // Any answer comes after the warning.
        server.get("/");
        assert_eq!(server.process.log().contains("serving in the clear"), warned, "{contents}");
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_dead_thread_ends_the_server_but_not_a_run() {
    let start = |thread: &'static str| {
        let mut command = binary();
        command.env("ACCEL_TEST_PANIC_IN", thread).arg("--web.listen-address=127.0.0.1:0");
        (thread, Process::start(command.arg(format!("--probe.listen-address=@accel-test-{:x}", fastrand::u64(..)))))
    };
    for (thread, mut server) in ["probes", "watchdog", "sampler", "devices", "analysis", "threads"].map(start) {
        assert_eq!(server.wait().code(), Some(1));
        assert!(server.log().contains(&format!("accel-exporter: the {thread} thread died")));
    }
    let run = binary().env("ACCEL_TEST_PANIC_IN", "probes").args(["run", "sh", "-c", "exit 7"]).output().unwrap();
    assert_eq!(run.status.code(), Some(7));
    assert!(String::from_utf8_lossy(&run.stderr).contains("This report has gaps: the probes thread died"), "{run:?}");
}

/// If not, it runs the calling test again where that is so, with abstract sockets of its own.
fn in_own_network() -> bool {
    const INSIDE: &str = "ACCEL_TEST_OWN_NETWORK";
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    if require_native() && require(&["unshare"]) {
        let unshare = || {
            let mut command = Command::new("unshare");
            command.args(["-Urn", "sh", "-c", "PATH=$PATH:/usr/sbin; ip link set lo up && exec \"$@\"", "sh"]);
            command
        };
        if !unshare().arg("true").output().unwrap().status.success() {
            say_skipped("no network namespace can be set up here");
            return false;
        }
        let mut again = unshare();
        again.arg(std::env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
        let output = again.env(INSIDE, "1").env_remove("ACCEL_EXPORTER_ADDRESS").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains(" 1 passed"), "{text}");
    }
    false
}

#[test]
fn a_taken_default_socket_is_shown_and_had_once_it_is_free() {
    if !in_own_network() {
        return;
    }
    let assert_held_by = |process: u32| {
        let output =
            binary().args(["doctor", "--collector.disable-defaults"]).env("OCL_ICD_VENDORS", "/dev/null").output();
        let report = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(
            report.contains(&format!("@accel-exporter is held by user root (uid 0), process {process}\n")),
            "{report}"
        );
    };
    let squatter = Socket::bind(&Address::default()).unwrap();
    let mut server = Process::start(binary().arg("--web.listen-address=127.0.0.1:0"));
    let url = format!("http://127.0.0.1:{}/metrics", server.wait_for_line("listening on 127.0.0.1:"));
    let value = |name| Scrape::parse(get(&url).unwrap()).value(name, &[]);
    assert_eq!(value("accel_probe_listening"), Some(0.0));
    assert!(server.log().contains("programs report to user root"));
    assert_held_by(std::process::id());

    drop(squatter);
    eventually("the socket", || (value("accel_probe_listening") == Some(1.0)).then_some(()));
    assert_held_by(server.id());
}
