//! What to sample, where, and how often.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::owner::Owners;

#[derive(Clone, Debug)]
pub struct HardwareSettings {
    pub sysfs: PathBuf,
    pub procfs: PathBuf,
    pub owners: Arc<Owners>,
    pub interval: Duration,
    /// Takes the place of `interval`, if it is longer, while no program runs.
    pub idle_interval: Duration,
    pub a_program_runs: Arc<AtomicBool>,
    /// Whether to read files whose content is lost to other tools once read.
    pub clearing_reads: bool,
    /// Android's `dumpsys`; looked for on the `PATH` if not given.
    pub dumpsys: Option<PathBuf>,
    /// Whether to run each driver, by name. One that is not here runs.
    pub collectors: BTreeMap<&'static str, bool>,
    pub nvml_release: super::NvmlRelease,
    pub ti: crate::ti::TiSettings,
}

impl Default for HardwareSettings {
    fn default() -> Self {
        Self {
            sysfs: "/sys".into(),
            procfs: "/proc".into(),
            owners: Arc::default(),
            interval: Duration::from_millis(100),
            idle_interval: Duration::ZERO,
            a_program_runs: Arc::default(),
            clearing_reads: false,
            dumpsys: None,
            collectors: BTreeMap::new(),
            nvml_release: super::NvmlRelease::default(),
            ti: crate::ti::TiSettings::default(),
        }
    }
}

impl HardwareSettings {
    /// A server's. A throttle of 300 ms still meets a sample.
    pub const IDLE_INTERVAL: Duration = Duration::from_millis(250);

    /// With no frames to explain, readings are only for scrapes, and wake-ups are saved.
    pub fn is_idle(&self) -> bool {
        self.idle_interval > self.interval && !self.a_program_runs.load(Relaxed)
    }

    pub fn interval_now(&self) -> Duration {
        if self.is_idle() { self.idle_interval } else { self.interval }
    }

    /// For a host that lies in `root/sys` and `root/proc`. NVML is off, since it would describe this machine.
    pub fn under(root: &Path) -> Self {
        Self {
            sysfs: root.join("sys"),
            procfs: root.join("proc"),
            owners: Owners::new(root.join("var/log/containers")).into(),
            collectors: [("nvml", false)].into(),
            ..Self::default()
        }
    }
}
