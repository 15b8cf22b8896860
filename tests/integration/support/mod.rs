//! Starts the real binary and the tools around it.
#![allow(dead_code, unused_imports)]

mod browser;
mod client;
mod hosts;
mod perfetto;
mod process;
mod prometheus;
mod scrape;
mod server;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use browser::Browser;
pub use client::Client;
pub use hosts::{FixtureHost, scrape_after_steps_of, stepped_scrape};
pub use perfetto::Perfetto;
pub use process::Process;
pub use prometheus::Prometheus;
pub use scrape::{Scrape, Series};
pub use server::Server;

/// Long, because tests share their machine; no test is meant to wait this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// What starts programs of the tests' architecture, if that is not this machine's.
pub fn emulator() -> Option<String> {
    std::env::var("ACCEL_TEST_RUNNER").ok()
}

/// For a test that loads this machine's libraries into the code under test.
pub fn require_native() -> bool {
    emulator().inspect(|_| say_skipped("emulated code cannot load this machine's libraries")).is_none()
}

/// The binary under test.
pub fn binary() -> Command {
    let path = env!("CARGO_BIN_EXE_accel-exporter");
    match emulator() {
        Some(runner) => {
            let mut command = Command::new(runner);
            command.arg(path);
            command
        }
        None => Command::new(path),
    }
}

/// Built by `cargo test`, and by `cargo build --examples`.
pub fn camera_pipeline() -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_accel-exporter")).with_file_name("examples/camera_pipeline");
    assert!(path.exists(), "run `cargo build --examples` first");
    path
}

pub fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of the release that today's exporter stays compatible with.
pub fn released(path: &str) -> PathBuf {
    project_file("tests/releases/a2056fa").join(path)
}

/// To six digits, which the order of a sum does not change.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap()
}

/// Whether all of `tools` are on the path. If not, says so, or fails under CI.
pub fn require(tools: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    tools.iter().all(|tool| available(std::env::split_paths(&path).any(|folder| folder.join(tool).is_file()), tool))
}

pub fn require_pocl() -> bool {
    available(Path::new("/etc/OpenCL/vendors/pocl.icd").is_file(), "PoCL")
}

/// Passes on `present`. If it is false, says that `what` is missing, or fails under CI.
pub fn available(present: bool, what: &str) -> bool {
    if !present {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{what} is needed under CI");
        say_skipped(&format!("{what} is not available"));
    }
    present
}

pub fn say_skipped(why: &str) {
    let thread = std::thread::current();
    // Written directly, since the test harness swallows `eprintln!`.
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", thread.name().unwrap_or("test"));
}

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Compares with a committed file, or rewrites it if `UPDATE_GOLDEN` is set.
#[track_caller]
pub fn assert_golden(path: &Path, actual: &str) {
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    let expected = std::fs::read_to_string(path).unwrap_or_default();
    let only_in = |text: &str, other: &str, sign: char| -> String {
        let missing = text.lines().filter(|line| !other.lines().any(|kept| kept == *line));
        missing.map(|line| format!("{sign} {line}\n")).collect()
    };
    assert!(
        expected == actual,
        "{} differs; UPDATE_GOLDEN=1 rewrites it\n{}{}",
        path.display(),
        only_in(&expected, actual, '-'),
        only_in(actual, &expected, '+')
    );
}

/// The body of a successful GET.
pub fn get(url: &str) -> Option<String> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE)).build().into();
    agent.get(url).call().ok()?.body_mut().with_config().limit(1 << 28).read_to_string().ok()
}

/// A loopback port for tools that cannot take port 0. It is below those that Linux hands out meanwhile.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || 20_000 + ((std::process::id() % 100 * 100 + TRIED.fetch_add(1, Relaxed)) % 10_000) as u16;
    std::iter::repeat_with(next).find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}
