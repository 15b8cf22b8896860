//! `doctor`, and its captures.

use std::process::Command;

use accel_exporter::hardware::{HardwareSettings, fixture};

use super::golden::{golden_text, host_files};
use super::{block, set_mode, unprivileged};
use crate::support::{FixtureHost, binary, require_native, require_pocl, stepped_scrape};

/// The report, with single spaces. OpenCL finds no driver unless the command says where to look.
fn doctor(mut command: Command, host: &FixtureHost, flags: &[&str]) -> String {
    if command.get_envs().len() == 0 {
        command.env("OCL_ICD_VENDORS", host.path("proc"));
    }
    let output = command
        .args(["doctor", "--exporter-address=@accel-test-nobody"])
        .args(host.flags())
        .args(flags)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(report: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(report.contains(phrase), "no {phrase:?} in: {report}"));
}

fn capture(host: &FixtureHost) -> String {
    let file = host.path("capture.host");
    doctor(binary(), host, &["--no-collector.nvml", "--capture", file.to_str().unwrap()]);
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn each_source_is_found_absent_refused_or_off() {
    let host = FixtureHost::named("phone");
    host.change("[sys/class/powercap/intel-rapl:0]\nname = package-0\nenergy_uj = 5");
    set_mode(&host, "sys/class/powercap/intel-rapl:0/energy_uj", 0o200);
    block(&host, "sys/class/thermal/thermal_zone1/temp");
    set_mode(&host, "sys/class/thermal/thermal_zone1/temp", 0o644);
    assert_says(
        &doctor(unprivileged(&host), &host, &["--no-collector.pressure"]),
        &[
            "cpu found 4 × Cortex-A510, 3 × Cortex-A715, 1 × Cortex-X3",
            "devfreq found gpu 13000000.gpu",
            "thermal found sensors: 2, the hottest cpu-big at 45.0 °C",
            "thermal_zone1/temp: the read blocks",
            "rapl refused permission denied:",
            "sudo chmod o+rX",
            "hwmon absent",
            "pressure off --collector.pressure turns it on",
            "opencl absent",
        ],
    );
}

#[test]
fn opencl_is_listed_with_its_loader() {
    if require_native() && require_pocl() {
        let mut command = binary();
        command.env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors");
        let report = doctor(command, &FixtureHost::new(""), &[]);
        assert_says(
            &report,
            &["opencl found loader /", "takes layers", "platform Portable Computing Language", "(CPU,"],
        );
        let shared = doctor(binary(), &FixtureHost::new(""), &["--capture", "-"]);
        assert!(shared.starts_with("# Captured") && shared.contains("loader …/libOpenCL.so"), "{shared}");
    }
}

#[test]
fn a_capture_of_any_host_gives_that_hosts_scrape() {
    let scrape = |host: &FixtureHost| {
        let text = golden_text(&stepped_scrape(HardwareSettings::under(host.root()), 2, |_| {}));
        // Apps are renamed.
        text.lines().filter(|line| !line.contains("app=")).map(|line| format!("{line}\n")).collect::<String>()
    };
    let check = |path: &std::path::Path| {
        let host = FixtureHost::new(&std::fs::read_to_string(path).unwrap());
        let captured = capture(&host);
        assert_eq!(fixture::parse(&captured).unwrap().len(), 2);
        let (copy, original) = (scrape(&FixtureHost::new(&captured)), scrape(&host));
        let lost: Vec<_> = original.lines().filter(|line| !copy.contains(line)).collect();
        assert!(copy == original, "the capture of {path:?} differs; it lacks {lost:#?}");
    };
    for batch in host_files().chunks(8) {
        std::thread::scope(|scope| batch.iter().for_each(|path| drop(scope.spawn(|| check(path)))));
    }
}

#[test]
fn a_capture_holds_no_serial_number_or_process_name() {
    let host = FixtureHost::new(
        "[proc]\ncpuinfo = processor : 0\n| CPU implementer : 0x41\n| CPU part : 0xd08\n| Serial : secret\n\
         stat = cpu0 1 0 1 1 0 0 0\n77/comm = secret\n77/fd/3 -> /dev/dri/card0\n77/fd/4 -> /home/secret\n\
         77/fdinfo/3 = drm-driver: i915\n| drm-client-id: 9\n| drm-client-name: secret\n| drm-engine-render: 5 ns\n\
         [sys/devices/0000:00:02.0]\nuevent = DRIVER=i915\n| HID_UNIQ=secret\nunique_id = secret\n\
         [sys/class/drm/card0]\ndev = 226:0\ndevice -> sys/devices/0000:00:02.0",
    );
    let captured = capture(&host);
    assert_says(&captured, &["CPU part : 0xd08", "DRIVER=i915", "drm-engine-render: 5 ns", "comm = app1"]);
    assert!(!captured.contains("secret"), "{captured}");
}
