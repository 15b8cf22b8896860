//! Readings that look like something they are not.

use accel_exporter::hardware::HardwareSettings;

use crate::support::{FixtureHost, stepped_scrape};

#[test]
fn a_resting_intel_gpu_is_not_throttled_by_the_packages_limit() {
    for (change, throttled) in
        [("rps_act_freq_mhz = 0", 0.0), ("rc6_residency_ms = 850", 0.0), ("rc6_residency_ms = 100", 1.0)]
    {
        let host = FixtureHost::named("intel-gpu");
        let step = |_| host.change(&format!("[sys/class/drm/card1/gt/gt0]\n{change}"));
        let scrape = stepped_scrape(HardwareSettings::under(host.root()), 2, step);
        assert_eq!(scrape.value("accel_throttled", &[("component", "0000:00:02.0")]), Some(throttled), "{change}");
    }
}

#[test]
fn a_dummy_acpi_zone_is_left_out_of_hwmon_too() {
    let host = FixtureHost::named("desktop-zones");
    host.change("sys/class/thermal !");
    let scrape = stepped_scrape(HardwareSettings::under(host.root()), 1, |_| ());
    assert_eq!(scrape.value("accel_temperature_celsius", &[]), Some(52.0));
    assert_eq!(scrape.value("accel_temperature_headroom_celsius", &[]), Some(53.0));
}

#[test]
fn mediateks_log_is_no_busy_time_while_it_is_switched_off() {
    let host = FixtureHost::named("mali-mediatek-newer");
    host.change("sys/module/ged/parameters/gpu_opp_logs_enable = 0");
    let scrape = stepped_scrape(HardwareSettings::under(host.root()), 3, |_| ());
    assert_eq!(scrape.value("accel_device_busy_seconds_total", &[]), Some(0.9));
}

#[test]
fn a_j742s2_is_told_from_a_j784s4_by_its_board_or_else_its_cores() {
    let cases = [
        ("firmware/devicetree/base/compatible = acme,robot ti,j742s2", 1, "J742S2", 34.128e9),
        ("devices/soc0/machine = Texas Instruments J742S2 EVM", 1, "J742S2", 34.128e9),
        ("firmware/devicetree/base/compatible = ti,am69-sk ti,j784s4", 3, "J784S4", 68.256e9),
        ("", 3, "J742S2", 34.128e9),
        ("", 4, "J784S4", 68.256e9),
        ("", 1, "J784S4", 68.256e9),
    ];
    for (board, cores, soc, bandwidth) in cases {
        let host = FixtureHost::new(&format!("[sys]\ndevices/soc0/family = J784S4\n{board}"));
        for core in 0..cores {
            host.change(&format!("sys/class/remoteproc/remoteproc{core}/name = 6{}800000.dsp", core + 4));
        }
        let scrape = stepped_scrape(HardwareSettings::under(host.root()), 1, |_| ());
        assert_eq!(scrape.value("accel_ti_soc_info", &[("soc", soc)]), Some(1.0), "{board}, {cores}");
        assert_eq!(scrape.value("accel_ti_ddr_max_bytes_per_second", &[]), Some(bandwidth));
    }
}
