//! The vendors' drivers where a switch is off or a folder is closed.

use accel_exporter::doctor;
use accel_exporter::hardware::{HardwareSettings, inspection};

use super::{set_mode, unprivileged};
use crate::support::{FixtureHost, Server, stepped_scrape};

#[test]
fn a_load_that_is_switched_off_is_absent_and_doctor_names_the_switch() {
    let cases = [
        ("adreno", "sys/class/kgsl/kgsl-3d0/pwrscale = 0", "echo 1 > /sys/class/kgsl/kgsl-3d0/pwrscale"),
        ("adreno-unrooted", "", "add --allow-clearing-reads"),
        (
            "mali-mediatek-unrooted",
            "sys/module/ged/parameters/gpu_dvfs_enable = 0",
            "echo 1 > /sys/module/ged/parameters/gpu_dvfs_enable",
        ),
        (
            "mali-panthor",
            "sys/devices/platform/fb000000.gpu/profiling = 1\nproc/40/fdinfo/5 = drm-driver: panthor",
            "echo 3 | sudo tee /sys/devices/platform/fb000000.gpu/profiling",
        ),
        ("mali-kbase", "sys/kernel/debug !", "mount -t debugfs"),
        ("rockchip-npu", "proc/rknpu !", "mount -t debugfs"),
    ];
    let check = |(name, change, fix): (&str, &str, &str)| {
        let host = FixtureHost::named(name);
        host.change(change);
        let scrape = stepped_scrape(HardwareSettings::under(host.root()), 3, |_| ());
        assert_eq!(scrape.value("accel_device_info", &[]), Some(1.0), "{name}");
        assert_eq!(scrape.value("accel_device_utilization_ratio", &[]), None, "{name}");
        let findings = doctor::collectors(&inspection::inspect(HardwareSettings::under(host.root())).unwrap());
        let report: String = findings.iter().map(ToString::to_string).collect();
        let report = report.replace(host.root().canonicalize().unwrap().to_str().unwrap(), "");
        assert!(report.contains(&format!("fix: {fix}")), "{name}:\n{report}");
    };
    std::thread::scope(|scope| cases.into_iter().for_each(|case| drop(scope.spawn(move || check(case)))));
}

#[test]
fn devices_are_found_in_folders_that_cannot_be_listed() {
    let cases: [(&str, &[&str], &str); 5] = [
        ("adreno", &["sys/class/kgsl", "sys/class/kgsl/kgsl-3d0", "sys/class/devfreq"], "3d00000.qcom,kgsl-3d0"),
        ("mali-mediatek", &["sys/class/misc", "sys/kernel/ged/hal", "proc/gpufreqv2"], "13000000.mali"),
        ("mali-rockchip", &["sys/class/devfreq", "sys/devices/platform/fde60000.gpu/devfreq"], "fde60000.gpu"),
        ("rockchip-npu", &["sys/class/devfreq", "proc/rknpu"], "27700000.npu"),
        ("jetson", &["sys/class/devfreq", "sys/devices/17000000.ga10b"], "17000000.ga10b"),
    ];
    for (name, folders, device) in cases {
        let host = FixtureHost::named(name);
        folders.iter().for_each(|folder| set_mode(&host, folder, 0o311));
        let server = Server::launch(unprivileged(&host).args(host.flags()).arg("--no-collector.nvml"));
        let wanted = ["accel_device_utilization_ratio", "accel_device_frequency_max_hertz"];
        let scrape = server
            .scrape_until(name, |scrape| wanted.iter().all(|name| scrape.value(name, &[("device", device)]).is_some()));
        assert_eq!(scrape.value("accel_device_info", &[]), Some(1.0), "{name}");
        folders.iter().for_each(|folder| set_mode(&host, folder, 0o755));
    }
}
