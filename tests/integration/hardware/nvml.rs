//! NVIDIA GPUs, against a stand-in for the library.

use std::process::Command;
use std::time::Instant;

use crate::support::{FixtureHost, Process, Scrape, Server, binary, eventually, project_file, require, require_native};

const STATE: &str = "
[nvml]
gpus = 1
mhz = 1980
memory_mhz = 2619
degrees = 60
milliwatts = 350500
percent = 75
reasons = 0
power_ns = 5000000000
thermal_ns = 0
calls =
";
pub const SLOT: &str = "sys/bus/pci/drivers/nvidia/0000:3b:00.0";
pub const DEVICE: [(&str, &str); 1] = [("device", "0000:3b:00.0")];

fn with_fake_library(changes: &str) -> Option<(FixtureHost, Command)> {
    if !require_native() || !require(&["cc"]) {
        return None;
    }
    let host = FixtureHost::named("phone");
    host.change(&format!("{STATE}{changes}"));
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-o"]);
    compile.arg(host.path("nvml/libnvidia-ml.so.1")).arg(project_file("tests/integration/hardware/fake_nvml.c"));
    assert!(compile.status().unwrap().success());
    let mut exporter = binary();
    exporter.env("LD_LIBRARY_PATH", host.path("nvml")).env("FAKE_NVML", host.path("nvml"));
    Some((host, exporter))
}

pub fn start(changes: &str) -> Option<(FixtureHost, Server)> {
    let (host, mut exporter) = with_fake_library(changes)?;
    let server = Server::launch(exporter.args(host.flags()));
    Some((host, server))
}

pub fn power(scrape: &Scrape) -> Option<f64> {
    scrape.value("accel_device_power_watts", &DEVICE)
}

pub fn success(scrape: &Scrape) -> Option<f64> {
    scrape.value("accel_collector_success", &[("collector", "nvml")])
}

pub fn calls(host: &FixtureHost) -> String {
    std::fs::read_to_string(host.path("nvml/calls")).unwrap()
}

pub fn doctor(changes: &str) -> Option<String> {
    let (host, mut exporter) = with_fake_library(changes)?;
    exporter.args(["doctor", "--exporter-address=@accel-test-nobody"]);
    Some(String::from_utf8(exporter.args(host.flags()).output().unwrap().stdout).unwrap())
}

fn throttle(scrape: &Scrape, name: &str, reason: &str) -> Option<f64> {
    scrape.value(name, &[("component", "0000:3b:00.0"), ("reason", reason)])
}

#[test]
fn readings_are_in_base_units_under_the_pci_address() {
    let Some((host, server)) = start("pid = 41\n[proc]\n41/comm = trainer\n42/comm = trainer") else { return };
    let app = [("app", "trainer"), DEVICE[0]];
    let scrape =
        server.scrape_until("an app", |now| now.value("accel_device_app_busy_seconds_total", &app) > Some(0.0));
    for (name, labels, expected) in [
        ("device_info", &[DEVICE[0], ("kind", "gpu"), ("model", "Fake H100")][..], 1.0),
        ("device_utilization_ratio", &[DEVICE[0], ("engine", "core")], 0.75),
        ("device_frequency_hertz", &[DEVICE[0], ("clock", "core")], 1.98e9),
        ("device_frequency_max_hertz", &[DEVICE[0], ("clock", "memory")], 2.619e9),
        ("device_power_watts", &DEVICE, 350.5),
        ("device_power_limit_watts", &DEVICE, 700.0),
        ("device_memory_used_bytes", &DEVICE, 2_147_483_648.0),
        ("device_app_memory_bytes", &app, 2_147_483_648.0),
        ("temperature_headroom_celsius", &[("sensor", "nvidia/0000:3b:00.0")], 27.0),
        ("throttled_seconds_total", &[("component", "0000:3b:00.0")], 0.0),
    ] {
        assert_eq!(scrape.value(&format!("accel_{name}"), labels), Some(expected), "{name}");
    }
    host.change("nvml/milliwatts !\nnvml/pid = 0");
    let has_app = |now: &Scrape| now.value("accel_device_app_memory_bytes", &[]).is_some();
    let scrape = server.scrape_until("power and the app to go", |now| {
        power(now).is_none() && !has_app(now) && now.value("accel_device_info", &DEVICE).is_some()
    });
    assert_eq!((success(&scrape), scrape.value("accel_device_memory_bytes", &DEVICE).is_some()), (Some(1.0), true));
}

#[test]
fn real_processes_have_the_names_that_their_probes_give() {
    let Some((host, server)) = start("").filter(|_| require(&["python3"])) else { return };
    std::fs::write(host.path("train.py"), "import time\nprint('up', flush=True)\ntime.sleep(600)").unwrap();
    let long = "a-name-of-more-than-fifteen-bytes";
    std::os::unix::fs::symlink("/bin/sh", host.path(long)).unwrap();
    let mut commands = [Command::new("python3"), Command::new("python3"), Command::new(host.path(long))];
    commands[0].arg(host.path("train.py"));
    commands[1].arg(host.path("train.py")).env(accel_protocol::env::APP, "given");
    commands[2].args(["-c", "echo up; kill -STOP $$"]);
    for (mut command, name) in commands.into_iter().zip(["train.py", "given", long]) {
        let mut program = Process::start(&mut command);
        program.wait_for_line("up");
        host.change(&format!("proc/{0} -> /proc/{0}\nnvml/pid = {0}", program.id()));
        server.scrape_until(name, |now| now.value("accel_device_app_memory_bytes", &[("app", name)]).is_some());
    }
}

#[test]
fn two_containers_with_one_program_have_a_share_each() {
    let process = |id, digit: &str| format!("{id}/comm = trainer\n{id}/cgroup = 0::/docker/{}\n", digit.repeat(64));
    let changes = format!("pid = 41\n[proc]\n{}{}", process(41, "a"), process(42, "b"));
    let Some((host, mut exporter)) = with_fake_library(&changes) else { return };
    let server = Server::launch(exporter.args(host.flags()).arg("--workload-labels"));
    let of = |scrape: &Scrape, name, digit: &str| scrape.value(name, &[("container", &digit.repeat(12))]);
    let busy = "accel_device_app_busy_seconds_total";
    let scrape = server.scrape_until("the busy one", |now| of(now, busy, "a") > Some(0.0));
    assert_eq!(
        (of(&scrape, busy, "b"), of(&scrape, "accel_device_app_memory_bytes", "b")),
        (Some(0.0), Some(1_073_741_824.0))
    );
}

#[test]
fn flags_become_reasons_and_idling_is_none() {
    let Some((host, server)) = start("") else { return };
    let cases =
        [(0x4, "power"), (0x5, ""), (0x48, "thermal"), (0x112, ""), (0x88, "power"), (0x20, "thermal"), (0x8, "cap")];
    for (flags, expected) in cases {
        host.change(&format!("nvml/reasons = {flags}"));
        let is_right =
            |now: &Scrape, reason| throttle(now, "accel_throttled", reason) == Some(f64::from(reason == expected));
        server
            .scrape_until(expected, |now| ["power", "thermal", "cap"].into_iter().all(|reason| is_right(now, reason)));
    }
    let scrape = server.scrape();
    assert_eq!(throttle(&scrape, "accel_throttle_episodes_total", "power"), Some(2.0));
    assert!(throttle(&scrape, "accel_throttled_seconds_total", "power") > Some(0.0));
}

#[test]
fn a_flag_counts_only_if_it_holds_work_back() {
    let Some((host, server)) = start("") else { return };
    for (degrees, (flags, percent, watts, mhz, expected)) in (40..).zip([
        // An RTX 2080 at rest, and under a desktop.
        (0x4, 0, 39, 765, ""),
        (0x4, 20, 45, 300, ""),
        (0x4, 20, 690, 1500, "power"),
        (0x24, 0, 10, 300, ""),
        (0x2, 99, 300, 1200, "cap"),
        (0x2, 0, 70, 1200, ""),
        (0x2, 99, 300, 1980, ""),
        (0x6, 99, 700, 1100, "power"),
    ]) {
        host.change(&format!("[nvml]\nreasons = {flags}\npercent = {percent}\nmilliwatts = {watts}000\nmhz = {mhz}"));
        // A sample with the second temperature began after the change.
        let shown = [degrees, degrees + 20].map(|degrees| {
            host.change(&format!("nvml/degrees = {degrees}"));
            let is_new =
                |now: &Scrape| now.value("accel_temperature_celsius", &[("name", "GPU")]) == Some(degrees.into());
            server.scrape_until("a new sample", is_new)
        });
        for reason in ["power", "thermal", "cap"] {
            let is_on = throttle(&shown[1], "accel_throttled", reason);
            assert_eq!(is_on, Some(f64::from(reason == expected)), "{reason} with {flags:#x} at {percent} %");
        }
    }
}

#[test]
fn a_geforce_is_read_once_a_second_and_its_counter_is_ignored_at_rest() {
    let began = Instant::now();
    let Some((host, server)) = start("geforce = 1\nreasons = 4\npercent = 0\nmilliwatts = 40000") else { return };
    server.scrape_until("the GPU", |now| power(now).is_some());
    host.change("nvml/power_ns = 6000000000");
    let scrape = server.scrape_until("4 s", |now| now.value("accel_device_energy_joules_total", &[]) > Some(160.0));
    assert_eq!(throttle(&scrape, "accel_throttled_seconds_total", "power"), Some(0.0));
    let polls = std::fs::read(host.path("nvml/polls")).unwrap().len() as u64;
    assert!(polls <= began.elapsed().as_secs() + 2, "{polls} in {:?}", began.elapsed());
}

#[test]
fn the_drivers_counter_adds_time_that_no_sample_saw() {
    let Some((host, server)) = start("") else { return };
    server.scrape_until("the GPU", |now| power(now).is_some());
    host.change("nvml/power_ns = 5030000000");
    server.scrape_until("30 ms", |now| throttle(now, "accel_throttled_seconds_total", "power") == Some(0.03));
}

#[test]
fn a_gpu_that_hangs_or_is_lost_fails_alone() {
    let Some((host, server)) = start("") else { return };
    for (fault, degrees) in [("hang", 51), ("lost", 52)] {
        server.scrape_until("the GPU", |now| power(now).is_some() && success(now) == Some(1.0));
        host.change(&format!("nvml/{fault} = 1"));
        server.scrape_until(fault, |now| power(now).is_none() && success(now) == Some(0.0));
        host.change(&format!("sys/class/thermal/thermal_zone2/temp = {degrees}000"));
        server.scrape_until("the rest", |now| {
            now.value("accel_temperature_celsius", &[("name", "battery")]) == Some(degrees.into())
        });
        host.change(&format!("nvml/{fault} = 0"));
    }
}

#[test]
fn the_library_stays_closed_while_the_gpu_sleeps_or_idles() {
    let asleep = format!("[{SLOT}/power]\ncontrol = auto\nruntime_status = suspended");
    let Some((host, server)) = start(&asleep) else { return };
    let scrape = server.scrape_until("sleep", |now| now.value("accel_device_asleep", &DEVICE) == Some(1.0));
    assert_eq!((&*calls(&host), scrape.value("accel_device_info", &DEVICE)), ("", Some(1.0)));
    host.change(&format!("{SLOT}/power/runtime_status = active"));
    server.scrape_until("readings", |now| power(now).is_some());
    host.change("nvml/percent = 0");
    eventually("the library to be closed", || calls(&host).ends_with("shutdown\n").then_some(()));
}

#[test]
fn doctor_says_why_the_library_does_not_start() {
    let Some(report) = doctor(&format!("init_error = 18\n[{SLOT}]")) else { return };
    assert!(report.contains("nvml          failed") && report.contains("fix: reboot"), "{report}");
}
