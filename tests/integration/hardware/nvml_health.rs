//! NVIDIA GPUs that fail, their health and activity, and MIG, against the stand-in for the library.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::nvml::{DEVICE, SLOT, calls, doctor, power, start, success};
use crate::support::{FixtureHost, Scrape, eventually};

const FIRST: &str = DEVICE[0].1;
const SECOND: &str = "0000:3c:00.0";
const GPM: &str = "gpm = 1\ngpm1 = 90\ngpm2 = 80\ngpm3 = 30\ngpm5 = 20\ngpm10 = 70\ngpm13 = 5\ngpm21 = 1000\ngpm61 = 0";

fn of(scrape: &Scrape, name: &str, device: &str) -> Option<f64> {
    scrape.value(&format!("accel_device_{name}"), &[("device", device)])
}

fn two_slots() -> String {
    format!("[{SLOT}]\n[sys/bus/pci/drivers/nvidia/{SECOND}]")
}

fn is_open(host: &FixtureHost) -> bool {
    let calls = calls(host);
    calls.matches("init").count() > calls.matches("shutdown").count()
}

#[test]
fn one_gpu_that_hangs_is_lost_or_only_errs_is_down_alone_and_comes_back() {
    let Some((host, server)) = start("gpus = 2") else { return };
    for (fault, code, watts) in [("hang", 1, 101), ("lost", 1, 102), ("error", 999, 103)] {
        server.scrape_until("both", |now| now.value("accel_device_up", &[]) == Some(2.0) && success(now) == Some(1.0));
        host.change(&format!("nvml/0/{fault} = {code}"));
        let scrape = server.scrape_until(fault, |now| of(now, "up", FIRST) == Some(0.0));
        assert_eq!((power(&scrape), success(&scrape), of(&scrape, "info", FIRST)), (None, Some(0.0), Some(1.0)));
        host.change(&format!("nvml/milliwatts = {watts}000"));
        server.scrape_until("the other", |now| {
            (of(now, "power_watts", SECOND), of(now, "up", SECOND)) == (Some(watts.into()), Some(1.0))
        });
        host.change(&format!("nvml/0/{fault} = 0"));
    }
}

#[test]
fn a_gpu_that_is_down_from_the_start_is_named() {
    let nodes = "[proc/self/root/dev]\nnvidia0 =\nnvidia1 =";
    for (state, down) in [
        (format!("gpus = 2\n1/lost = 1\n{}", two_slots()), SECOND),
        (format!("gpus = 2\n1/hang = 1\n{}", two_slots()), SECOND),
        // The driver could not start it, so NVML does not count it.
        (format!("{}\n{nodes}", two_slots()), SECOND),
        ("gpus = 2\n1/lost = 1".into(), "gpu1"),
    ] {
        let Some((host, server)) = start(&state) else { return };
        let scrape = server.scrape_until(&state, |now| of(now, "up", down) == Some(0.0) && power(now).is_some());
        assert_eq!((scrape.matching("accel_device_up", &[]).len(), success(&scrape)), (2, Some(0.0)));
        host.change("[nvml]\ngpus = 2\n1/lost = 0\n1/hang = 0");
        server.scrape_until("both", |now| {
            now.matching("accel_device_up", &[]).iter().map(|series| series.value).eq([1.0, 1.0])
        });
    }
}

#[test]
fn gpus_are_down_while_the_library_fails_as_a_whole() {
    let Some((host, server)) = start(&format!("init_error = 999\n[{SLOT}]\n[proc/self/root/dev]\nnvidia0 =")) else {
        return;
    };
    for (change, up) in [("", 0.0), ("init_error = 0", 1.0), ("count_error = 999", 0.0)] {
        host.change(&format!("[nvml]\n{change}"));
        server.scrape_until(change, |now| (of(now, "up", FIRST), success(now)) == (Some(up), Some(up)));
    }
}

#[test]
fn a_gpu_that_supports_no_reading_but_its_memory_is_up() {
    let Some((_host, server)) = start("error = 3") else { return };
    let scrape = server.scrape_until("the GPU", |now| of(now, "up", FIRST).is_some());
    assert_eq!((of(&scrape, "up", FIRST), of(&scrape, "memory_bytes", FIRST).is_some()), (Some(1.0), true));
}

#[test]
fn a_gpu_that_is_kept_from_a_container_is_not_down() {
    for state in ["", "gpus = 2\n1/open_error = 4"] {
        let Some((_host, server)) = start(&format!("{state}\n{}\n[proc/self/root/dev]\nnvidia0 =", two_slots())) else {
            return;
        };
        let scrape = server.scrape_until("a second", |now| of(now, "energy_joules_total", FIRST) > Some(350.0));
        assert_eq!((scrape.matching("accel_device_up", &[]).len(), success(&scrape)), (1, Some(1.0)));
    }
}

#[test]
fn xids_are_counted_by_code_and_outlast_their_gpu() {
    let Some((host, server)) = start("gpus = 2") else { return };
    server.scrape_until("both", |now| now.value("accel_device_up", &[]) == Some(2.0));
    host.change("[nvml/0]\nxids = 31 31 999\nlost = 1");
    server.scrape_until("the loss", |now| of(now, "up", FIRST) == Some(0.0));
    host.change("nvml/0/xids = 31 31 999 79");
    let scrape = server.scrape_until("Xids", |now| of(now, "xid_errors_total", FIRST) == Some(4.0));
    let count = |xid| scrape.value("accel_device_xid_errors_total", &[("xid", xid)]);
    assert_eq!(["31", "79", "999"].map(count), [Some(2.0), Some(1.0), Some(1.0)]);
}

#[test]
fn health_and_activity_are_in_base_units() {
    let health =
        "ecc = 12 3\nrows = 5 2 1 0\nreplays = 7\nlanes = 8 16\ngeneration = 4 5\nmemory_degrees = 71\ncodecs = 40 10";
    let Some((host, server)) = start(&format!("{health}\n{GPM}")) else { return };
    let scrape = server.scrape_until("activity", |now| of(now, "activity_ratio", FIRST).is_some());
    for (name, labels, expected) in [
        ("nvidia_info", &[("uuid", "GPU-0-0"), ("driver_version", "580.178.04")][..], Some(1.0)),
        ("device_ecc_errors_total", &[("kind", "correctable")], Some(12.0)),
        ("device_ecc_errors_total", &[("kind", "uncorrectable")], Some(3.0)),
        ("device_remapped_rows", &[("kind", "correctable")], Some(5.0)),
        ("device_remapped_rows", &[("kind", "uncorrectable")], Some(2.0)),
        ("device_remapped_rows", &[("kind", "pending")], Some(1.0)),
        ("device_remapped_rows", &[("kind", "failure")], Some(0.0)),
        ("device_pcie_replays_total", &[], Some(7.0)),
        ("device_pcie_width", &[], Some(8.0)),
        ("device_pcie_width_max", &[], Some(16.0)),
        ("device_pcie_generation", &[], Some(4.0)),
        ("device_pcie_generation_max", &[], Some(5.0)),
        ("device_reset_required", &[], Some(0.0)),
        ("temperature_celsius", &[("sensor", "nvidia/0000:3b:00.0/memory")], Some(71.0)),
        ("device_utilization_ratio", &[("engine", "encoder")], Some(0.4)),
        ("device_utilization_ratio", &[("engine", "decoder")], Some(0.1)),
        ("device_activity_ratio", &[("unit", "graphics")], Some(0.9)),
        ("device_activity_ratio", &[("unit", "sm")], Some(0.8)),
        ("device_activity_ratio", &[("unit", "occupancy")], Some(0.3)),
        ("device_activity_ratio", &[("unit", "tensor")], Some(0.2)),
        ("device_activity_ratio", &[("unit", "dram")], Some(0.7)),
        ("device_activity_ratio", &[("unit", "fp16")], Some(0.05)),
        ("device_activity_ratio", &[("unit", "fp64")], None),
        ("device_link_bytes_total", &[("link", "nvlink"), ("direction", "transmit")], Some(0.0)),
        ("device_link_bytes_total", &[("link", "pcie"), ("direction", "transmit")], None),
    ] {
        assert_eq!(scrape.value(&format!("accel_{name}"), labels), expected, "{name} {labels:?}");
    }
    // Energy, at a steady power, is the exporter's own clock.
    let seconds = |now: &Scrape| of(now, "energy_joules_total", FIRST).unwrap_or(0.0) / 350.5;
    let link_seconds = |now: &Scrape| of(now, "link_bytes_total", FIRST).unwrap_or(0.0) / (1000.0 * 1_048_576.0);
    server.scrape_until("traffic at its rate", |now| {
        seconds(now) > 4.0 && (link_seconds(now) / seconds(now) - 1.0).abs() < 0.02
    });
    host.change("nvml/gpm_error = 4");
    let scrape = server.scrape_until("no activity", |now| {
        of(now, "activity_ratio", FIRST).is_none() && of(now, "info", FIRST).is_some()
    });
    assert_eq!(of(&scrape, "up", FIRST), Some(1.0));
}

#[test]
fn the_library_is_let_go_while_the_driver_asks_for_a_reset() {
    for (ask, done) in [("recovery = 1", "recovery = 0"), ("error = 16", "error = 0")] {
        let Some((host, server)) = start(&format!("gpus = 2\n0/{ask}")) else { return };
        eventually("a second look", || (calls(&host).matches("shutdown").count() >= 2).then_some(()));
        server.scrape_until("the other GPU, with the library closed", |now| {
            of(now, "reset_required", FIRST) == Some(1.0) && of(now, "power_watts", SECOND).is_some() && !is_open(&host)
        });
        host.change(&format!("nvml/0/{done}\nnvml/gpm = 1\nnvml/gpm2 = 50"));
        // That takes two samples with the library open.
        let scrape = server.scrape_until("activity", |now| of(now, "activity_ratio", FIRST).is_some());
        assert_eq!((of(&scrape, "reset_required", FIRST), is_open(&host)), (Some(0.0), true));
    }
}

#[test]
fn a_gpu_that_is_to_be_drained_is_held_until_it_is() {
    let Some((host, server)) = start("recovery = 4\npid = 41") else { return };
    let scrape = server.scrape_until("a second", |now| of(now, "energy_joules_total", FIRST) > Some(350.0));
    assert_eq!((of(&scrape, "reset_required", FIRST), &*calls(&host)), (Some(1.0), "init\n"));
    host.change("nvml/pid = 0");
    eventually("the library to be closed", || (!is_open(&host)).then_some(()));
}

#[test]
fn sigusr1_closes_the_library_for_a_minute() {
    let Some((host, server)) = start(&format!("[{SLOT}]")) else { return };
    server.scrape_until("the GPU", |now| power(now).is_some());
    let asked = Instant::now();
    server.process.signal(Signal::USR1);
    let scrape = server.scrape_until("the release", |now| power(now).is_none() && !is_open(&host));
    assert_eq!((of(&scrape, "up", FIRST), of(&scrape, "info", FIRST)), (None, Some(1.0)));
    // As when the driver is bound anew, which starts discovery again.
    host.change(&format!("[sys/bus/pci/drivers/nvidia/{SECOND}]"));
    std::thread::sleep(Duration::from_secs(50).saturating_sub(asked.elapsed()));
    server.scrape_until("its return", |now| power(now).is_some());
    assert!(asked.elapsed() >= Duration::from_secs(59));
}

#[test]
fn mig_instances_are_devices() {
    let Some((host, server)) = start(&format!("percent !\nmig = 2 2 0 9\npid = 41\n{GPM}")) else { return };
    let [two, nine] = [2, 9].map(|number| format!("{FIRST}/mig{number}"));
    let scrape = server.scrape_until("loads", |now| of(now, "utilization_ratio", &nine).is_some());
    assert_eq!(scrape.matching("accel_device_info", &[("model", "Fake H100 MIG 1g.10gb")]).len(), 2);
    let sm = |device| scrape.value("accel_device_activity_ratio", &[("device", device), ("unit", "sm")]);
    assert_eq!([sm(&two), sm(&nine), of(&scrape, "utilization_ratio", &two)], [Some(0.82), Some(0.89), Some(0.92)]);
    let gibibytes = ["memory_bytes", "app_memory_bytes"].map(|name| Some(of(&scrape, name, &two)? / 1_073_741_824.0));
    assert_eq!(gibibytes, [Some(10.0), Some(2.0)]);
    assert_eq!([of(&scrape, "up", FIRST), of(&scrape, "link_bytes_total", &two)], [Some(1.0), None]);
    host.change("nvml/mig = 2");
    server.scrape_until("one to go", |now| of(now, "info", &nine).is_none() && of(now, "info", &two).is_some());
}

#[test]
fn doctor_says_what_cannot_be_read() {
    for (state, expected) in [
        ("mig = 3\ngpm = 1", &["gpu 0000:3b:00.0/mig3", "no load for the whole GPU"][..]),
        ("mig = 3", &["before Hopper"]),
        ("mig = 0", &["no instance can be seen", "NVIDIA_MIG_MONITOR_DEVICES"]),
        ("gpm = 1\ngpm_error = 4", &["activity of 0000:3b:00.0 cannot be read"]),
        ("gpus = 2\n1/hang = 1", &["nvml          failed", "GPU gpu1: it does not answer", "Fake H100"]),
        ("lost = 1", &["GPU gpu0: device fell off the bus", "fix: see whether nvidia-smi works"]),
        ("recovery = 1", &["0000:3b:00.0 needs a reset"]),
    ] {
        let Some(report) = doctor(state) else { return };
        assert!(expected.iter().all(|text| report.contains(text)), "{state}: {report}");
    }
}
