//! The clocks, limits and throttles of x86 processors, as their drivers show them.

use accel_exporter::hardware::HardwareSettings;

use crate::support::{FixtureHost, Scrape, rounded, stepped_scrape};

const CPU: &str = "[sys/devices/system/cpu]";
const POLICY: &str = "[sys/devices/system/cpu/cpufreq/policy0]";
const COUNTERS: &str = "[sys/devices/system/cpu/cpu0/thermal_throttle]";

/// The scrape after each of `steps`, which are a second apart.
fn scrapes(steps: &[String]) -> Vec<Scrape> {
    let after = |count: usize| {
        let host = FixtureHost::new(&format!("{CPU}\nonline = 0\n{}", steps[0]));
        stepped_scrape(HardwareSettings::under(host.root()), count, |step| host.change(&steps[step]))
    };
    (1..=steps.len()).map(after).collect()
}

/// In megahertz.
fn clocks(now: u32, limit: u32, max: u32) -> String {
    format!("{POLICY}\nscaling_cur_freq = {now}000\nscaling_max_freq = {limit}000\ncpuinfo_max_freq = {max}000\n")
}

/// The limit and the maximum in megahertz, and whether the policy is capped.
fn caps(steps: &[String]) -> Vec<(u32, u32, bool)> {
    let cap = |scrape: &Scrape| {
        let megahertz = |end| (scrape.value(&format!("accel_cpu_frequency_{end}_hertz"), &[]).unwrap() / 1e6) as u32;
        (megahertz("limit"), megahertz("max"), scrape.value("accel_throttled", &[("reason", "cap")]).unwrap() == 1.0)
    };
    scrapes(steps).iter().map(cap).collect()
}

fn intel(now: u32, limit: u32, max: u32, no_turbo: u8, percent: u8) -> String {
    clocks(now, limit, max)
        + &format!("scaling_driver = intel_pstate\n{CPU}\nintel_pstate/no_turbo = {no_turbo}\n")
        + &format!("intel_pstate/max_perf_pct = {percent}\n")
}

fn acpi(now: u32, limit: u32, max: u32, boost: u8) -> String {
    clocks(now, limit, max)
        + "scaling_driver = acpi-cpufreq\nscaling_available_frequencies = 3000000 2200000\n"
        + &format!("{CPU}\ncpufreq/boost = {boost}\n")
}

#[test]
fn turbo_off_is_a_cap_whether_or_not_the_kernel_lowers_the_maximum() {
    for max in [5000, 2100] {
        let (on, off, idle) = (intel(4900, 5000, 5000, 0, 100), intel(2100, 2100, max, 1, 100), clocks(400, 2100, max));
        let expected = [(5000, 5000, false), (2100, 5000, true), (2100, 5000, false), (5000, 5000, false)];
        assert_eq!(caps(&[on.clone(), off.clone(), idle, on]), expected);
        assert_eq!(caps(&[off]), [(2100, max, true)]);
    }
}

#[test]
fn a_processor_without_turbo_is_not_capped() {
    for fact in ["intel_pstate/turbo_pct = 0", "cpu0/acpi_cppc/highest_perf = 21\ncpu0/acpi_cppc/nominal_perf = 21"] {
        assert_eq!(caps(&[intel(2100, 2100, 2100, 1, 100) + fact]), [(2100, 2100, false)]);
    }
}

#[test]
fn amds_boost_off_is_a_cap_from_the_start() {
    let off = clocks(3290, 3300, 3300) + "scaling_driver = amd-pstate-epp\nboost = 0\n";
    assert_eq!(caps(&[off.clone() + "amd_pstate_max_freq = 5100000"]), [(3300, 5100, true)]);
    assert_eq!(caps(&[off.clone() + "amd_pstate_max_freq = 3300000"]), [(3300, 3300, false)]);
    assert_eq!(caps(&[off]), [(3300, 3300, true)]);
}

#[test]
fn boost_that_is_off_by_default_on_arm_is_a_cap_only_once_it_has_been_on() {
    let arm = |clock, boost| acpi(clock, clock, 3400, boost).replace("acpi-cpufreq", "scmi");
    let expected = [(3000, 3400, false), (3400, 3400, false), (3000, 3400, true)];
    assert_eq!(caps(&[arm(3000, 0), arm(3400, 1), arm(3000, 0)]), expected);
}

#[test]
fn max_perf_pct_is_a_limit_of_whole_p_states() {
    let steps = [intel(4600, 4700, 4700, 0, 100), intel(1500, 4700, 4700, 0, 30), intel(1500, 2100, 2100, 1, 30)];
    assert_eq!(caps(&steps), [(4700, 4700, false), (1500, 4700, true), (1500, 4700, true)]);
    // The share is of a maximum that was never seen.
    assert_eq!(caps(&steps[2..]), [(1500, 2100, true)]);
}

#[test]
fn the_top_step_of_acpi_cpufreq_allows_boost_until_that_is_off() {
    let steps = [acpi(4100, 3000, 4200, 1), acpi(2200, 2200, 4200, 1), acpi(3000, 3000, 4200, 0)];
    assert_eq!(caps(&steps), [(4200, 4200, false), (2200, 4200, true), (3000, 4200, true)]);
    let old_kernel = [acpi(4100, 3000, 3000, 1), acpi(3000, 3000, 3000, 1), acpi(3000, 3000, 3000, 0)];
    assert_eq!(caps(&old_kernel), [(4100, 4100, false), (4100, 4100, false), (3000, 4100, true)]);
}

#[test]
fn a_policys_own_boost_switch_counts_once_it_has_been_on() {
    let own = |boost| format!("{}{POLICY}\nboost = {boost}", acpi(3000, 3000, 4200, 1));
    assert_eq!(caps(&[own(0), own(1), own(0)]), [(4200, 4200, false), (4200, 4200, false), (3000, 4200, true)]);
}

#[test]
fn a_clock_far_above_its_limit_is_not_capped_by_it() {
    assert_eq!(caps(&[clocks(2900, 2000, 3000), clocks(2020, 2000, 3000)]), [(2000, 3000, false), (2000, 3000, true)]);
}

#[test]
fn cycles_and_clocks_are_measured_where_they_can_be() {
    let ticks = |count: u32| format!("{POLICY}\nstats/time_in_state = 3000000 {count}\n");
    let boosting = scrapes(&[acpi(4100, 3000, 4200, 1) + &ticks(0), ticks(100)]);
    assert_eq!(boosting[1].value("accel_cpu_clock_cycles_total", &[]), Some(4.1e9));
    let averaged = [clocks(3000, 3000, 3000) + "cpuinfo_avg_freq = 1700000", format!("{POLICY}\ncpuinfo_avg_freq =")];
    let read: Vec<_> = scrapes(&averaged).iter().map(|scrape| scrape.value("accel_cpu_frequency_hertz", &[])).collect();
    assert_eq!(read, [Some(1.7e9), Some(3e9)]);
}

fn counted(count: u32, milliseconds: u32) -> String {
    format!("{COUNTERS}\npackage_throttle_count = {count}\npackage_throttle_total_time_ms = {milliseconds}\n")
}

fn heat(celsius: u32) -> String {
    "[sys/class/hwmon/hwmon2]\nname = coretemp\ntemp1_label = Package id 0\ntemp1_crit = 105000\n".to_owned()
        + &format!("temp1_input = {celsius}000\n")
}

/// `accel_throttled` and its seconds, after each step.
fn episodes(steps: &[String]) -> String {
    let state = |scrape: &Scrape| {
        let value = |name| rounded(scrape.value(name, &[("component", "package0")]).unwrap());
        format!("{}:{}", value("accel_throttled"), value("accel_throttled_seconds_total"))
    };
    scrapes(steps).iter().map(state).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_long_episode_is_throttled_while_it_lasts_and_its_time_counts_once() {
    for sensor in [String::new(), heat(104)] {
        let steps = [counted(0, 0) + &sensor, counted(1, 0), String::new(), counted(1, 2400), String::new()];
        assert_eq!(episodes(&steps), "0:0 1:1 1:2 0:2.4 0:2.4");
    }
    let of_a_core = |count, time| counted(count, time).replace("package", "core");
    assert_eq!(episodes(&[counted(0, 0) + &of_a_core(0, 0), of_a_core(1, 0), of_a_core(1, 900)]), "0:0 1:1 0:1");
}

#[test]
fn an_episode_that_gets_no_time_ends_when_the_package_cools() {
    assert_eq!(episodes(&[counted(0, 0) + &heat(60), counted(1, 0), String::new()]), "0:0 1:0 0:0");
    assert_eq!(episodes(&[counted(0, 0) + &heat(104), counted(1, 0), heat(90), heat(104)]), "0:0 1:1 0:1 0:1");
    let host = FixtureHost::new(&format!("{CPU}\nonline = 0\n{}", counted(0, 0)));
    let without_a_sensor = stepped_scrape(HardwareSettings::under(host.root()), 70, |_| host.change(&counted(1, 0)));
    assert_eq!(without_a_sensor.value("accel_throttled", &[]), Some(0.0));
}

#[test]
fn an_episode_whose_start_was_not_seen_is_known_by_the_temperature() {
    assert_eq!(episodes(&[counted(8, 70) + &heat(105), String::new(), heat(101)]), "1:0 1:1 0:1");
    assert_eq!(episodes(&[counted(0, 0) + &heat(105), counted(2, 300), String::new()]), "0:0 1:0.3 1:1.3");
}

#[test]
fn a_tcc_offset_lowers_the_trip_and_its_episodes_have_time() {
    let cooler = "[sys/class/thermal/cooling_device9]\ntype = TCC Offset\ncur_state = 15";
    for offset in [cooler, "[sys/bus/pci/devices/0000:00:04.0]\ntcc_offset_degree_celsius = 15"] {
        let steps = [counted(0, 0) + &heat(89) + offset, counted(2, 0), String::new(), heat(70)];
        assert_eq!(episodes(&steps), "0:0 1:1 1:2 0:2");
        let scrape = &scrapes(&steps[..1])[0];
        assert_eq!(scrape.value("accel_temperature_trip_celsius", &[]), Some(90.0));
        assert_eq!(scrape.value("accel_temperature_headroom_celsius", &[]), Some(1.0));
    }
    let unread_offset = [counted(0, 0) + &heat(89), counted(200, 0), String::new()];
    assert_eq!(episodes(&unread_offset), "0:0 1:1 0:1");
}
