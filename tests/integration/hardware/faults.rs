//! A file that misbehaves costs its one value.

use std::fmt::Write as _;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use accel_exporter::hardware::HardwareSettings;

use super::{block, set_mode, unprivileged};
use crate::support::{FixtureHost, Scrape, Server, binary, eventually, rounded, scrape_after_steps_of};

const ZONES: &str = "sys/class/thermal";
const BIG_CORE: &str = "sys/devices/system/cpu/cpufreq/policy7";

fn temperature(scrape: &Scrape, zone: u32) -> Option<f64> {
    scrape.value("accel_temperature_celsius", &[("sensor", &format!("thermal_zone{zone}"))])
}

fn clock(scrape: &Scrape, cpu: &str) -> Option<f64> {
    scrape.value("accel_cpu_frequency_hertz", &[("cpu", cpu)])
}

/// Sets zone 2 and CPU 7 to a new value, and waits for both.
fn neighbours_update(host: &FixtureHost, server: &Server, value: u32) -> Scrape {
    host.change(&format!("{ZONES}/thermal_zone2/temp = {value}000\n{BIG_CORE}/scaling_cur_freq = {value}0000"));
    let value = f64::from(value);
    server.scrape_until("neighbours", |now| temperature(now, 2) == Some(value) && clock(now, "7") == Some(value * 1e7))
}

#[test]
fn a_bad_value_is_absent_alone_and_comes_back() {
    let host = FixtureHost::named("phone");
    let server = host.serve();
    let faults = ["=", "= hot", "= NaN", "= -274000", "= 2147483647", ":= fffe00", "!", "-> .", "-> /dev/zero"];
    for (fault, value) in faults.into_iter().zip(50..) {
        host.change(&format!("{ZONES}/thermal_zone1/temp {fault}"));
        server.scrape_until(fault, |now| temperature(now, 1).is_none());
        let scrape = neighbours_update(&host, &server, value);
        assert_eq!(scrape.value("accel_temperature_headroom_celsius", &[("sensor", "thermal_zone1")]), None);
        assert_eq!(temperature(&scrape, 1), None);
        host.change(&format!("{ZONES}/thermal_zone1/temp = {value}500"));
        server.scrape_until("recovery", |now| temperature(now, 1) == Some(f64::from(value) + 0.5));
    }
}

#[test]
fn an_impossible_clock_is_absent_and_no_throttle() {
    let host = FixtureHost::named("phone");
    let server = host.serve();
    for fault in ["4294967295", "0", "-1", "<unknown>"] {
        host.change(&format!("[{BIG_CORE}]\nscaling_cur_freq = {fault}\nscaling_max_freq = {fault}"));
        let limit = |now: &Scrape| now.value("accel_cpu_frequency_limit_hertz", &[("cpu", "7")]);
        let scrape = server
            .scrape_until(fault, |now| clock(now, "7").is_none() && limit(now).is_none() && clock(now, "0").is_some());
        assert_eq!(scrape.value("accel_cpu_frequency_max_hertz", &[("cpu", "7")]), Some(3.05e9));
        host.change(&format!("[{BIG_CORE}]\nscaling_cur_freq = 3050000\nscaling_max_freq = 3050000"));
        let scrape = server.scrape_until("recovery", |now| clock(now, "7").and(limit(now)).is_some());
        assert_eq!(scrape.value("accel_throttle_episodes_total", &[]), Some(0.0));
    }
}

#[test]
fn a_file_that_blocks_for_ever_costs_its_value_and_one_thread() {
    let host = FixtureHost::named("phone");
    let server = host.serve();
    let threads = || std::fs::read_dir(format!("/proc/{}/task", server.process.id())).unwrap().count();
    let before = threads();
    block(&host, &format!("{ZONES}/thermal_zone1/temp"));
    server.scrape_until("the value to go", |now| temperature(now, 1).is_none() && temperature(now, 0).is_some());
    for value in 50..70 {
        assert_eq!(temperature(&neighbours_update(&host, &server, value), 1), None);
    }
    eventually("no more than the stuck thread to be added", || (threads() <= before + 1).then_some(()));
    host.change(&format!("{ZONES}/thermal_zone1/temp = 66000"));
    server.scrape_until("recovery", |now| temperature(now, 1) == Some(66.0));
}

#[test]
fn files_that_block_from_the_start_stop_neither_the_start_nor_the_stop() {
    let host = FixtureHost::named("phone");
    for file in ["thermal_zone0/temp", "thermal_zone1/trip_point_0_temp", "cooling_device0/cur_state"] {
        block(&host, &format!("{ZONES}/{file}"));
    }
    block(&host, "proc/stat");
    let mut server = host.serve();
    let scrape = neighbours_update(&host, &server, 50);
    assert_eq!((temperature(&scrape, 0), temperature(&scrape, 1)), (None, Some(43.5)));
    assert_eq!(scrape.value("accel_cpu_busy_seconds_total", &[]), None);
    server.process.signal(rustix::process::Signal::TERM);
    assert!(server.process.wait().success());
}

#[test]
fn a_slow_file_is_still_read_and_its_last_value_expires() {
    // The second is read once a second.
    ["gpu", "acpitz"].into_iter().for_each(read_a_slow_zone);
}

fn read_a_slow_zone(name: &str) {
    let host = FixtureHost::named("phone");
    let file = format!("{ZONES}/thermal_zone1/temp");
    host.change(&format!("{ZONES}/thermal_zone1/type = {name}"));
    block(&host, &file);
    let server = host.serve();
    let answer = || {
        let flags = rustix::fs::OFlags::WRONLY | rustix::fs::OFlags::NONBLOCK;
        let pipe = rustix::fs::open(host.path(&file), flags, rustix::fs::Mode::empty());
        std::thread::sleep(Duration::from_millis(20));
        let _ = pipe.map(|pipe| std::fs::File::from(pipe).write_all(b"61000\n"));
    };
    eventually("the slow value", || {
        answer();
        temperature(&server.scrape(), 1).filter(|degrees| *degrees == 61.0)
    });
    server.scrape_until("the value to expire", |now| temperature(now, 1).is_none() && temperature(now, 2).is_some());
}

#[test]
fn a_collector_that_can_read_nothing_fails() {
    let host = FixtureHost::new("[sys/class/thermal/thermal_zone0]\ntype = only\ntemp = 40000");
    let server = host.serve();
    let success = |now: &Scrape| now.value("accel_collector_success", &[("collector", "thermal")]);
    server.scrape_until("success", |now| success(now) == Some(1.0));
    host.change("sys/class/thermal/thermal_zone0/temp =");
    server.scrape_until("failure", |now| success(now) == Some(0.0));
    host.change("sys/class/thermal/thermal_zone0 !");
    server.scrape_until("the collector to go", |now| success(now).is_none());
}

#[test]
fn devices_and_cpus_come_and_go() {
    let host = FixtureHost::named("phone");
    let server = host.serve();
    host.change(
        "[sys/class/devfreq/late.npu]\ncur_freq = 500000000\n[sys/class/hwmon/hwmon7]\nname = late\ntemp1_input = 1000",
    );
    host.change("sys/class/devfreq/13000000.gpu !\nsys/devices/system/cpu/online = 0-3,5-6");
    let scrape = server.scrape_until("the changes", |now| {
        let has = |device| now.value("accel_device_info", &[("device", device)]).is_some();
        let has_sensor = now.value("accel_temperature_celsius", &[("name", "late")]).is_some();
        has("late.npu") && !has("13000000.gpu") && has_sensor && clock(now, "7").is_none()
    });
    assert_eq!((clock(&scrape, "4"), clock(&scrape, "5")), (None, Some(2.85e9)));
    assert_eq!(scrape.value("accel_cpu_offline", &[]), Some(2.0));
    host.change("sys/devices/system/cpu/online = 0-7");
    let back = server.scrape_until("the CPUs", |now| clock(now, "7").is_some());
    assert_eq!(back.matching("accel_cpu_busy_seconds_total", &[]).len(), 8);
}

/// On a made-up clock, at the default interval, and at each place in a second, since some files are read less often.
#[test]
fn a_short_throttle_between_scrapes_is_counted() {
    for first in 1..=10 {
        let host = FixtureHost::named("phone");
        let settings = HardwareSettings::under(host.root());
        let scrape = scrape_after_steps_of(settings.interval, settings, 15, |step| {
            let kilohertz = if (first..first + 3).contains(&step) { 1_300_000 } else { 3_050_000 };
            host.change(&format!("[{BIG_CORE}]\nscaling_cur_freq = {kilohertz}\nscaling_max_freq = {kilohertz}"));
        });
        let totals = ["accel_throttled", "accel_throttle_episodes_total", "accel_throttled_seconds_total"]
            .map(|name| rounded(scrape.value(name, &[("component", "policy7"), ("reason", "cap")]).unwrap()));
        assert_eq!(totals, [0.0, 1.0, 0.3], "from step {first}");
    }
}

#[test]
fn more_files_than_descriptors_are_all_read() {
    let mut text = String::from("sys/devices/system/cpu/online = 0-639\n");
    for cpu in 0..640 {
        writeln!(
            text,
            "[sys/devices/system/cpu/cpufreq/policy{cpu}]\nscaling_cur_freq = 1000\nscaling_max_freq = 2000\ncpuinfo_max_freq = 2000"
        )
        .unwrap();
    }
    let (host, exporter) = (FixtureHost::new(&text), binary());
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 1024 && exec "$@""#, "sh"]).arg(exporter.get_program()).args(exporter.get_args());
    let server = Server::launch(limited.args(host.flags()));
    eventually("readiness", || server.get("/-/ready"));
    host.change("sys/devices/system/cpu/cpufreq/policy639/scaling_cur_freq = 1500");
    let scrape = server.scrape_until("the last CPU", |now| clock(now, "639") == Some(1.5e6));
    assert_eq!(scrape.value("accel_cpu_frequency_limit_hertz", &[]), Some(640.0 * 2e6));
    host.change("[sys/devices/system/cpu/cpufreq/policy638]\nscaling_max_freq = 1200\nscaling_cur_freq = 1200");
    server.scrape_until("its cap", |now| now.value("accel_throttled", &[("component", "policy638")]) == Some(1.0));
    assert!(std::fs::read_dir(format!("/proc/{}/fd", server.process.id())).unwrap().count() < 700);
}

#[test]
fn a_low_soft_limit_on_descriptors_is_raised() {
    let (host, exporter) = (FixtureHost::new(""), binary());
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -Sn 200 && ulimit -Hn 1000 && exec "$@""#, "sh"]).arg(exporter.get_program());
    let server = Server::launch(limited.args(exporter.get_args()).args(host.flags()));
    server.scrape_until("the hard limit", |now| now.value("process_max_fds", &[]) == Some(1000.0));
}

#[test]
fn folders_that_cannot_be_listed_are_read_by_name() {
    let host = FixtureHost::named("phone");
    let closed = [ZONES, "sys/devices/system/cpu/cpufreq", "sys/devices/system/cpu"];
    closed.iter().for_each(|folder| set_mode(&host, folder, 0o311));
    set_mode(&host, &format!("{ZONES}/thermal_zone1/temp"), 0o200);
    let server = Server::launch(unprivileged(&host).args(host.flags()));
    let scrape = neighbours_update(&host, &server, 50);
    assert_eq!((temperature(&scrape, 0), temperature(&scrape, 1)), (Some(45.0), None));
    closed.iter().for_each(|folder| set_mode(&host, folder, 0o755));
}

#[test]
fn flags_choose_collectors_and_bad_ones_are_one_line() {
    let host = FixtureHost::named("phone");
    let collectors = |flags: &[&str]| {
        let server = Server::start(host.flags().iter().map(String::as_str).chain(flags.iter().copied()));
        let scrape = server.scrape_until("a collector", |now| temperature(now, 0).is_some());
        let names =
            scrape.matching("accel_collector_success", &[]).into_iter().map(|series| &series.labels["collector"]);
        names.cloned().collect::<Vec<_>>()
    };
    assert_eq!(collectors(&["--collector.disable-defaults", "--collector.thermal"]), ["thermal"]);
    assert_eq!(collectors(&["--no-collector.cpu", "--no-collector.nvml"]), ["pressure", "devfreq", "thermal"]);
    for flag in ["--sample-interval=0s", "--sample-interval=soon", "--path.sysfs=/no/such", "--collector.none"] {
        let output = binary().arg(flag).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.split_inclusive(|byte| *byte == b'\n').count()), (Some(2), 1));
    }
}
