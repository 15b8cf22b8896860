//! Real runs on PoCL with a real cause brought on midway. They need the machine to themselves, so they are a test
//! target of their own and take turns.

#[path = "integration/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde_json::Value;
use support::{Process, binary, camera_pipeline, read_json, require, require_pocl};
use tempfile::TempDir;

const ONSET: u64 = 120;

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

/// Gives the first frame of the slowdown. Other tenants of a shared machine are real causes too, so a run that they
/// disturbed is repeated.
fn expect(cause: Option<&str>, attempt: impl Fn() -> Value) -> Option<u64> {
    let _turn = TURN.lock();
    let mut reports = Vec::new();
    for _ in 0..3 {
        let report = attempt();
        let largest = &report["slowdowns"][0];
        if largest["causes"][0]["cause"].as_str() == cause {
            return largest["first_frame"].as_u64();
        }
        reports.push(report);
    }
    panic!("never {cause:?}: {:#}", Value::from(reports));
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
        assert!(expect(Some("cpu_contention"), || run(&[], |_| [hog(), hog(), hog()])) >= Some(ONSET - 5));
    }
}

#[test]
fn a_growing_range() {
    if ready() {
        assert!(expect(Some("more_work"), || run(&["--grow=3"], |_| ())).unwrap().abs_diff(ONSET) <= 5);
    }
}

#[test]
fn more_passes_on_the_host() {
    if ready() {
        assert!(expect(Some("host_work"), || run(&["--extra-passes=14"], |_| ())).unwrap().abs_diff(ONSET) <= 5);
    }
}

#[test]
fn synchronous_disk_writes_between_kernels() {
    if ready() {
        let first = expect(Some("host_blocked"), || run(&["--sync-to=log", "--sync-writes=60"], |_| ()));
        assert!(first.unwrap().abs_diff(ONSET) <= 5);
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
        assert!(expect(Some("quota"), || run(&[], confine)) >= Some(ONSET - 5));
    }
}
