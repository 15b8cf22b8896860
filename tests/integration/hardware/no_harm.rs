//! What the vendors' drivers must leave unread, as seen by inotify.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use accel_exporter::hardware::{HardwareSettings, Stepper};
use accel_exporter::model::Time;
use accel_exporter::model::quantities::DEVICE_UTILIZATION;
use rustix::fs::inotify;

use crate::support::FixtureHost;

const TICK: Duration = Duration::from_millis(100);

/// Every driver on a fixture, on a made-up clock, with a watch on some of its files.
struct Watched {
    stepper: Stepper,
    now: Time,
    events: OwnedFd,
    utilization: Option<f64>,
}

impl Watched {
    fn new(host: &FixtureHost, settings: HardwareSettings, folder: &str, files: &[&str]) -> Self {
        let events = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
        for file in files {
            let path = host.path(folder).join(Path::new(file));
            inotify::add_watch(&events, path, inotify::WatchFlags::ACCESS).unwrap();
        }
        let now = Time(1_000_000_000_000);
        Self { stepper: Stepper::new(settings, now), now, events, utilization: None }
    }

    /// Whether a watched file was read in one more sample.
    fn tick(&mut self) -> bool {
        self.stepper.step(self.now, |sample| {
            let mut readings = sample.readings.as_slice().iter();
            let found = readings.find(|reading| reading.key.is(&DEVICE_UTILIZATION));
            self.utilization = found.map(|reading| reading.value).or(self.utilization);
        });
        self.now = self.now + TICK;
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        std::iter::from_fn(|| reader.next().ok().map(drop)).count() > 0
    }

    /// For each sample of the next `seconds`, whether a watched file was read.
    fn run(&mut self, seconds: usize) -> Vec<bool> {
        (0..seconds * 10).map(|_| self.tick()).collect()
    }
}

fn longest_silence(reads: &[bool]) -> Duration {
    TICK * reads.split(|read| *read).map(<[bool]>::len).max().unwrap() as u32
}

fn power(device: &str, status: &str) -> String {
    format!("[{device}/power]\nruntime_status = {status}\ncontrol = auto\nautosuspend_delay_ms = 5000")
}

const AMD: &str = "sys/devices/pci0000:00/0000:0a:00.0";
const AMD_FILES: &[&str] = &[
    "gpu_busy_percent",
    "gpu_metrics",
    "mem_busy_percent",
    "pp_dpm_sclk",
    "pp_dpm_mclk",
    "hwmon/hwmon1/temp1_input",
    "hwmon/hwmon1/freq1_input",
    "hwmon/hwmon1/power1_cap",
];
const XE: &str = "sys/devices/pci0000:00/0000:03:00.0";
const XE_FILES: &[&str] = &[
    "tile0/gt0/freq0/act_freq",
    "tile0/gt0/freq0/rp0_freq",
    "tile0/gt0/freq0/throttle/status",
    "tile0/gt0/gtidle/idle_residency_ms",
    "../../../../proc/8/fdinfo/3",
];

fn idle_amd() -> FixtureHost {
    let host = FixtureHost::named("amdgpu");
    host.change(&format!("[{AMD}]\ngpu_busy_percent = 0\ngpu_metrics := 0400 0103"));
    host
}

fn idle_xe() -> FixtureHost {
    let host = FixtureHost::named("intel-gpu");
    host.change(&format!(
        "[{XE}]\ntile0/gt0/freq0/act_freq = 0\ntile0/gt1 !\n[proc/8]\ncomm = idle\nfd/3 -> /dev/dri/card0\n\
         fdinfo/3 = drm-driver: xe\n| drm-pdev: 0000:03:00.0\n| drm-client-id: 1"
    ));
    host
}

#[test]
fn a_suspended_gpu_is_not_read_until_it_wakes() {
    for (host, device, files) in [(idle_amd(), AMD, AMD_FILES), (idle_xe(), XE, XE_FILES)] {
        host.change(&power(device, "suspended"));
        let mut watched = Watched::new(&host, HardwareSettings::under(host.root()), device, files);
        assert!(!watched.run(20).contains(&true), "{device}");
        host.change(&format!("[{device}/power]\nruntime_status = active"));
        assert!(watched.tick(), "{device}");
    }
}

#[test]
fn a_sleeping_xe_is_not_woken_through_a_process_whose_links_are_hidden() {
    let host = idle_xe();
    host.change(&format!("{}\n[proc/8]\nfd !", power(XE, "suspended")));
    assert!(!Watched::new(&host, HardwareSettings::under(host.root()), XE, XE_FILES).run(5).contains(&true));
}

#[test]
fn an_idle_gpu_is_left_alone_for_longer_than_its_timer() {
    for (host, device, files) in [(idle_amd(), AMD, AMD_FILES), (idle_xe(), XE, XE_FILES)] {
        host.change(&power(device, "active"));
        let reads = Watched::new(&host, HardwareSettings::under(host.root()), device, files).run(12);
        assert!(reads[0] && longest_silence(&reads) > Duration::from_secs(5), "{device}: {reads:?}");
    }
}

#[test]
fn a_busy_gpu_is_read_in_every_sample() {
    let host = FixtureHost::named("amdgpu");
    host.change(&power(AMD, "active"));
    assert!(!Watched::new(&host, HardwareSettings::under(host.root()), AMD, AMD_FILES).run(12).contains(&false));
}

#[test]
fn work_seen_in_fdinfo_ends_a_rest() {
    let host = idle_amd();
    let client = |busy: u32| {
        format!("[proc/8]\nfd/3 -> /dev/dri/card0\nfdinfo/3 = drm-driver: amdgpu\n| drm-engine-gfx: {busy} ns")
    };
    host.change(&format!("{}\n{}", power(AMD, "active"), client(0)));
    let mut watched = Watched::new(&host, HardwareSettings::under(host.root()), AMD, AMD_FILES);
    assert_eq!(watched.run(3).last(), Some(&false));
    host.change(&client(500_000_000));
    assert!(watched.run(1).contains(&true));
}

#[test]
fn files_that_a_read_clears_are_read_only_when_asked_for() {
    let cases = [
        ("adreno", "sys/class/kgsl/kgsl-3d0", "gpu_clock_stats", "gpubusy", 0.99),
        ("mali-rockchip", "sys/devices/platform/fde60000.gpu", "devfreq/fde60000.gpu/load", "utilisation", 0.11),
    ];
    for (name, folder, harmless, clearing, load) in cases {
        let host = FixtureHost::named(name);
        let outcome = |clearing_reads| {
            let settings = HardwareSettings { clearing_reads, ..HardwareSettings::under(host.root()) };
            let mut watched = Watched::new(&host, settings, folder, &[clearing]);
            (watched.run(3).contains(&true), watched.utilization)
        };
        assert!(!outcome(true).0, "{name} has a harmless file");
        host.change(&format!("[{folder}]\n{harmless} !"));
        assert_eq!(outcome(false), (false, None), "{name}");
        assert_eq!(outcome(true), (true, Some(load)), "{name}");
    }
}

#[test]
fn an_intel_npu_is_read_once_a_second() {
    let host = FixtureHost::named("intel-npu");
    let folder = "sys/devices/pci0000:00/0000:00:0b.0";
    let reads = Watched::new(&host, HardwareSettings::under(host.root()), folder, &["npu_busy_time_us"]).run(5);
    assert_eq!(reads.iter().filter(|read| **read).count(), 5);
}

#[test]
fn no_process_is_looked_at_on_a_host_without_usage_statistics() {
    let host = FixtureHost::named("jetson");
    host.change("[proc/8]\nfdinfo/3 = pos: 0");
    assert!(!Watched::new(&host, HardwareSettings::under(host.root()), "proc", &["8/fdinfo"]).run(3).contains(&true));
}

#[test]
fn a_jetsons_gpu_is_left_to_suspend_unless_it_has_work() {
    let (host, device) = (FixtureHost::named("jetson"), "sys/devices/17000000.ga10b");
    host.change(&power(device, "active"));
    let mut watched = Watched::new(&host, HardwareSettings::under(host.root()), device, &["load"]);
    assert!(!watched.run(4).contains(&false));
    // In place, since the watch is on this file.
    std::fs::write(host.path(device).join("load"), "0").unwrap();
    let reads = watched.run(10);
    assert!(longest_silence(&reads) > Duration::from_secs(5) && reads[reads.len() - 1], "{reads:?}");
}

#[test]
fn files_that_run_firmware_are_read_once_a_second_at_most() {
    let host = FixtureHost::named("intel-gpu");
    host.change(
        "[sys/class]\nhwmon/hwmon8/name = dell_smm\nhwmon/hwmon8/temp1_input = 50000\nhwmon/hwmon8/temp1_label = CPU\n\
         thermal/cooling_device0/type = dell-smm-fan1\nthermal/cooling_device0/cur_state = 1\n\
         thermal/thermal_zone0/type = acpitz\nthermal/thermal_zone0/temp = 50000",
    );
    let files = [
        ("sys/class/hwmon/hwmon8", "temp1_input", 5),
        ("sys/class/hwmon/hwmon8", "temp1_label", 1),
        ("sys/class/thermal", "cooling_device0/cur_state", 3),
        ("sys/class/thermal", "thermal_zone0/temp", 5),
        (XE, "tile0/gt0/freq0/max_freq", 5),
    ];
    for (folder, file, count) in files {
        let reads = Watched::new(&host, HardwareSettings::under(host.root()), folder, &[file]).run(5);
        assert_eq!(reads.iter().filter(|read| **read).count(), count, "{file}");
    }
}

#[test]
fn a_raspberry_pi_that_panics_on_a_warning_is_not_given_one() {
    for panics in [false, true] {
        let host = FixtureHost::named("raspberry-pi");
        host.change(&format!("proc/sys/kernel/panic_on_warn = {}", u8::from(panics)));
        let folder = "sys/devices/platform/soc/soc:firmware";
        let reads = Watched::new(&host, HardwareSettings::under(host.root()), folder, &["get_throttled"]).run(3);
        assert_eq!(reads.contains(&true), !panics);
    }
}
