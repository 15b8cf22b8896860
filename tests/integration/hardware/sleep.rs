//! A sleeping device is not woken, and an idle one is left able to sleep.

use accel_exporter::hardware::HardwareSettings;
use rustix::fs::inotify;

use crate::support::{FixtureHost, Scrape, stepped_scrape};

const GPU: &str = "
[sys/devices/pci0000:00/0000:03:00.0]
power/control = auto
power/autosuspend_delay_ms = 5000
power/runtime_status = active
hwmon/hwmon1/name = nouveau
hwmon/hwmon1/temp1_input = 40000
hwmon/hwmon1/temp1_crit = 100000
hwmon/hwmon1/device -> ../..
[sys/class/hwmon]
hwmon1 -> sys/devices/pci0000:00/0000:03:00.0/hwmon/hwmon1
[sys/devices/pci0000:00/0000:03:00.0]
";

/// For each second, `r` if a sensor was read and `.` if none was.
fn reads(changes: &str, seconds: usize) -> (String, Scrape) {
    let host = FixtureHost::new(&format!("{GPU}{changes}"));
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
    for file in ["temp1_input", "temp1_crit"] {
        let path = host.path("sys/class/hwmon/hwmon1").join(file);
        inotify::add_watch(&watcher, path, inotify::WatchFlags::ACCESS).unwrap();
    }
    let mut pattern = String::new();
    let note = |_| pattern.push(if rustix::io::read(&watcher, &mut [0; 4096]).is_ok() { 'r' } else { '.' });
    let scrape = stepped_scrape(HardwareSettings::under(host.root()), seconds + 1, note);
    (pattern, scrape)
}

#[test]
fn a_suspended_device_is_never_read() {
    let (pattern, scrape) = reads("power/runtime_status = suspended", 8);
    assert_eq!((&*pattern, scrape.value("accel_temperature_celsius", &[])), ("........", None));
}

#[test]
fn an_idle_device_is_left_alone_for_longer_than_its_timer() {
    let (pattern, scrape) = reads("", 12);
    assert_eq!((&*pattern, scrape.value("accel_temperature_celsius", &[])), ("rr......rrrr", Some(40.0)));
}

#[test]
fn a_device_that_cannot_sleep_is_always_read() {
    for reason in ["power/control = on", "drm/card0/card0-DP-1/enabled = enabled"] {
        assert_eq!(reads(reason, 8).0, "rrrrrrrr", "{reason}");
    }
}
