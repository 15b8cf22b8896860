//! A program slows as an x86 core's measured clock halves: from the drivers' files to the binary's report.

use std::cell::RefCell;
use std::time::Duration;

use accel_exporter::hardware::{HardwareSettings, Stepper};
use accel_exporter::model::Time;
use serde_json::Value;

use super::recordings::only_slowdown;
use super::script::{FLAT_OUT, Script, Step, record};
use crate::support::{FixtureHost, binary};

const POLICY: &str = "[sys/devices/system/cpu/cpufreq/policy0]";
const RAPL: &str = "[sys/class/powercap/intel-rapl:0]";
const LAPTOP: &str = "
[sys/devices/system/cpu]
online = 0
cpu0/topology/physical_package_id = 0
[sys/class/hwmon/hwmon1]
name = coretemp
temp1_label = Package id 0
temp1_input = 70000
temp1_crit = 100000
[sys/class/powercap/intel-rapl:0]
name = package-0
energy_uj = 0
constraint_0_power_limit_uw = 45000000
[sys/devices/system/cpu/cpufreq/policy0]
scaling_driver = intel_pstate
scaling_governor = performance
energy_performance_preference = performance
scaling_cur_freq = 4000000
scaling_max_freq = 4400000
cpuinfo_max_freq = 4400000
";
const ONSET: u64 = 200;
const SAMPLE: Duration = Duration::from_millis(100);

/// The largest cause, and its evidence. `host` amends the laptop, and `change` comes with the fall of the clock.
/// From then on the core is `percent` busy, and the package draws 15 W.
fn largest_cause(host: &str, change: &str, percent: u64) -> (String, String) {
    let host = FixtureHost::new(&format!("{LAPTOP}{host}\n[proc]\nstat = cpu0 0 0 0 0 0 0 0"));
    let start = Time(1_000_000_000);
    let stepper = Stepper::new(HardwareSettings::under(host.root()), start);
    let state = RefCell::new((stepper, start, start, 0, 0));
    record(&host.path("run.rec"), |pipeline| {
        Script::new(2 * ONSET).play(pipeline, |frame, _| {
            let (stepper, now, due, ticks, joules) = &mut *state.borrow_mut();
            let (cpu, busy, watts) = if frame < ONSET { (20, 100, 35) } else { (40, percent, 15) };
            while due <= now {
                (*ticks, *joules) = (*ticks + busy / 10, *joules + watts * 100_000);
                host.change(&format!("proc/stat = cpu0 {ticks} 0 0 0 0 0 0"));
                if host.path("sys/class/powercap/intel-rapl:0/energy_uj").exists() {
                    host.change(&format!("{RAPL}\nenergy_uj = {joules}"));
                }
                stepper.step(*due, |sample| pipeline.add_sample(sample));
                *due = *due + SAMPLE;
            }
            // After the samples that were due before this frame.
            if frame == ONSET {
                host.change(&format!("{POLICY}\nscaling_cur_freq = 2000000\n{change}"));
            }
            *now = *now + Duration::from_millis(cpu + 1);
            Step { cpu: cpu as f64, kernel: 0.5, ..FLAT_OUT }
        });
    });
    let output = binary().arg("explain").arg(host.path("run.rec")).arg("--json=-").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let largest = &only_slowdown(&report)["causes"][0];
    (largest["cause"].as_str().unwrap().into(), largest["evidence"].to_string())
}

#[track_caller]
fn assert_cause(host: &str, change: &str, percent: u64, cause: &str, words: &str) {
    let (found, evidence) = largest_cause(host, change, percent);
    assert!(found == cause && evidence.contains(words), "{found}: {evidence}");
}

#[test]
fn a_fall_that_the_governor_would_not_have_caused_is_the_firmwares() {
    assert_cause("", "", 100, "firmware", "Linux (performance) asked for full speed and set no limit");
    assert_cause("scaling_governor = powersave", "", 100, "firmware", "a core that was 100 % busy");
    assert_cause("scaling_driver = acpi-cpufreq\nscaling_governor = schedutil", "", 90, "firmware", "90 % busy");
    assert_cause(&format!("{RAPL}\nenergy_uj !"), "", 100, "firmware", "Could not read the CPU's power");
}

#[test]
fn a_package_at_a_power_limit_is_named() {
    let limit = "constraint_0_power_limit_uw = 15000000";
    assert_cause("", &format!("{RAPL}\n{limit}"), 100, "power", "its limit of 15 W");
    assert_cause(
        &format!("[sys/class/powercap/intel-rapl-mmio:0]\nname = package-0\n{limit}"),
        "",
        100,
        "power",
        "15 W",
    );
    assert_cause(&format!("{RAPL}\nconstraint_0_power_limit_uw = 5000000"), "", 100, "firmware", "");
}

#[test]
fn a_package_at_its_trip_is_named() {
    let sensor = "[sys/class/hwmon/hwmon1]";
    assert_cause("", &format!("{sensor}\ntemp1_input = 99000"), 100, "thermal", "Package id 0 reached 99 °C");
    let amd = format!("scaling_driver = amd-pstate-epp\n{sensor}\nname = k10temp\ntemp1_label = Tctl\ntemp1_crit !");
    assert_cause(&amd, &format!("{sensor}\ntemp1_input = 95000"), 100, "thermal", "to 95 °C");
    assert_cause(&amd, &format!("{sensor}\ntemp1_input = 80000"), 100, "firmware", "to 80 °C");
}

#[test]
fn the_governor_keeps_what_it_would_have_done() {
    let (saving, lowered) = ("scaling_governor = powersave", "The governor lowered");
    assert_cause(saving, "", 40, "governor", lowered);
    assert_cause("", saving, 100, "governor", lowered);
    assert_cause(saving, "energy_performance_preference = balance_power", 100, "governor", lowered);
    assert_cause("scaling_driver = cpufreq-dt\nscaling_governor = schedutil", "", 100, "governor", lowered);
}

#[test]
fn a_new_limit_or_a_core_gone_idle_is_not_the_firmwares() {
    assert_cause("", "scaling_max_freq = 2150000", 100, "cap", "was capped");
    assert_cause("", "", 30, "unexplained", "fell from 4");
}
