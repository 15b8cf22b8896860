//! While no program reports, the hardware is sampled less often.

use std::time::Duration;

use accel_exporter::hardware::HardwareSettings;

use super::block;
use crate::support::{Client, FixtureHost, Server, scrape_after_steps_of};

const BIG_CORE: &str = "sys/devices/system/cpu/cpufreq/policy7";

/// Waits for the clock to follow `changes` changes, each of which takes a sample.
fn follow_the_clock(host: &FixtureHost, server: &Server, changes: u32) {
    for value in 100..100 + changes {
        host.change(&format!("{BIG_CORE}/scaling_cur_freq = {value}0000"));
        let expected = Some(f64::from(value) * 1e7);
        server.scrape_until("the clock", |now| now.value("accel_cpu_frequency_hertz", &[("cpu", "7")]) == expected);
    }
}

/// Of the CPUs' last sample.
fn age(scrape: &crate::support::Scrape) -> f64 {
    scrape.value("accel_collector_age_seconds", &[("collector", "cpu")]).unwrap()
}

#[test]
fn the_idle_interval_holds_only_while_no_program_reports() {
    let host = FixtureHost::named("phone");
    let server = host.serve_with("--idle-sample-interval=3s");
    let wait_for_a_rest = || {
        assert_eq!(
            server
                .scrape_until("a rest", |now| age(now) > 2.5)
                .value("accel_collector_success", &[("collector", "cpu")]),
            Some(1.0)
        )
    };
    wait_for_a_rest();
    let program = Client::start(&server.probe_address, "app", &["kernel"]);
    server.scrape_until("samples that are closer", {
        let (mut last_age, mut close) = (0.0, 0);
        move |now| {
            close += u32::from(age(now) < last_age && last_age < 0.2);
            last_age = age(now);
            close == 20
        }
    });
    program.end();
    wait_for_a_rest();
}

#[test]
fn a_throttle_of_300_ms_is_counted_whenever_it_begins() {
    let step = Duration::from_millis(50);
    for begins in 20..25 {
        let host = FixtureHost::named("phone");
        let settings =
            HardwareSettings { idle_interval: HardwareSettings::IDLE_INTERVAL, ..HardwareSettings::under(host.root()) };
        let scrape = scrape_after_steps_of(step, settings, 40, |step| {
            let kilohertz = if (begins..begins + 6).contains(&step) { 1_300_000 } else { 3_050_000 };
            host.change(&format!("[{BIG_CORE}]\nscaling_cur_freq = {kilohertz}\nscaling_max_freq = {kilohertz}"));
        });
        let total = |name| scrape.value(name, &[("component", "policy7"), ("reason", "cap")]).unwrap();
        assert_eq!(total("accel_throttle_episodes_total"), 1.0, "from step {begins}");
        assert!([0.25, 0.5].contains(&total("accel_throttled_seconds_total")), "from step {begins}");
    }
}

#[test]
fn a_file_that_blocks_still_costs_only_its_value() {
    let host = FixtureHost::named("phone");
    let server = Server::start(host.flags());
    block(&host, "sys/class/thermal/thermal_zone1/temp");
    server.scrape_until("the value to go", |now| {
        let has = |zone| now.value("accel_temperature_celsius", &[("sensor", zone)]).is_some();
        has("thermal_zone0") && !has("thermal_zone1")
    });
    follow_the_clock(&host, &server, 2);
}
