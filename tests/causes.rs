//! Real runs on PoCL with a real cause brought on midway. They need the machine to themselves, so they are a test
//! target of their own and take turns.

#[path = "integration/support/mod.rs"]
mod support;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde_json::Value;
use support::{Process, binary, camera_pipeline, read_json, require, require_pocl};
use tempfile::TempDir;

const ONSET: u64 = 120;
const ON_TIME: RangeInclusive<u64> = ONSET - 5..=ONSET + 5;
/// For a cause that the test brings on once it has seen the program say that it is at the onset.
const SOON_AFTER: RangeInclusive<u64> = ONSET - 5..=ONSET + 60;

static TURN: Mutex<()> = Mutex::new(());

/// Runs the example with `flags`, calls `midway` with its process id at the onset, and keeps what that gives.
fn run<T>(flags: &[&str], midway: impl FnOnce(&str) -> T) -> Value {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut command = binary();
    command.current_dir(folder.path()).args(["run", "--json=report.json", "--"]);
    // On one CPU, a hog competes the same on a machine of any size.
    command
        .args(["taskset", "-c", &first_cpu(), "sh", "-c", "echo program $$; exec \"$@\"", "sh"])
        .arg(camera_pipeline());
    command.args(["--width=256", "--height=192", "--threads=2", "--frames=260", &format!("--change-at={ONSET}")]);
    let mut process = Process::start(command.args(flags).env("POCL_MAX_PTHREAD_COUNT", "1"));
    let program = process.wait_for_line("program ");
    process.wait_for_line(&format!("frame {ONSET}"));
    let _kept = midway(&program);
    assert!(process.wait().success());
    read_json(&folder.path().join("report.json"))
}

fn first_cpu() -> String {
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    (0..rustix::thread::CpuSet::MAX_CPU).find(|&cpu| allowed.is_set(cpu)).unwrap().to_string()
}

/// Other tenants of a shared machine are real causes too, so a run that they disturbed is repeated.
fn expect(wanted: Option<(&str, RangeInclusive<u64>)>, attempt: impl Fn() -> Value) {
    let _turn = TURN.lock();
    let mut reports = Vec::new();
    for _ in 0..4 {
        let report = attempt();
        let largest = &report["slowdowns"][0];
        let found = largest["causes"][0]["cause"].as_str().zip(largest["first_frame"].as_u64());
        match (&wanted, found) {
            (None, None) => return,
            (Some((cause, onset)), Some((named, frame))) if named == *cause && onset.contains(&frame) => return,
            _ => reports.push(report),
        }
    }
    panic!("never {wanted:?}: {:#}", Value::from(reports));
}

fn ready() -> bool {
    require_pocl() && require(&["taskset"])
}

fn hog() -> Process {
    Process::start(Command::new("taskset").args(["-c", &first_cpu(), "sh", "-c", "ulimit -t 120; while :; do :; done"]))
}

#[test]
fn a_cpu_hog_started_midway() {
    if ready() {
        expect(Some(("cpu_contention", SOON_AFTER)), || run(&[], |_| [hog(), hog(), hog()]));
    }
}

#[test]
fn a_growing_range() {
    if ready() {
        expect(Some(("more_work", ON_TIME)), || run(&["--grow=3"], |_| ()));
    }
}

#[test]
fn more_passes_on_the_host() {
    if ready() {
        expect(Some(("host_work", ON_TIME)), || run(&["--extra-passes=14"], |_| ()));
    }
}

#[test]
fn synchronous_disk_writes_between_kernels() {
    if ready() {
        expect(Some(("host_blocked", ON_TIME)), || run(&["--sync-to=log", "--sync-writes=60"], |_| ()));
    }
}

#[test]
fn a_steady_run_beside_a_busy_neighbour() {
    if ready() {
        expect(None, || {
            let _neighbour = hog();
            run(&[], |_| ())
        });
    }
}

/// A control group of this test's own, with a fifth of a CPU.
struct Quota(PathBuf);

impl Quota {
    fn create() -> Option<Self> {
        let kinds =
            [("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "20000"), ("/sys/fs/cgroup", "cpu.max", "20000 100000")];
        kinds.into_iter().find_map(|(root, file, limit)| {
            let folder = Path::new(root).join(format!("accel-test-{}", std::process::id()));
            Path::new(root).join("cgroup.procs").exists().then(|| std::fs::create_dir(&folder).ok())??;
            let quota = Self(folder);
            std::fs::write(quota.0.join(file), limit).ok().map(|()| quota)
        })
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}

#[test]
fn a_cgroup_quota() {
    let Some(quota) = Quota::create() else { return support::say_skipped("making a control group needs root") };
    if ready() {
        let confine = |program: &str| std::fs::write(quota.0.join("cgroup.procs"), program).unwrap();
        expect(Some(("quota", SOON_AFTER)), || run(&[], confine));
    }
}
