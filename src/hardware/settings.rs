//! What to sample, where, and how often.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::DRIVERS;

#[derive(Clone, Debug)]
pub struct Settings {
    pub sysfs: PathBuf,
    pub procfs: PathBuf,
    pub interval: Duration,
    /// Whether to read files whose content is lost to other tools once read.
    pub clearing_reads: bool,
    /// Android's `dumpsys`; looked for on the `PATH` if not given.
    pub dumpsys: Option<PathBuf>,
    /// The names of the drivers to run.
    pub collectors: BTreeSet<&'static str>,
    pub ti: crate::ti::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sysfs: "/sys".into(),
            procfs: "/proc".into(),
            interval: Duration::from_millis(100),
            clearing_reads: false,
            dumpsys: None,
            collectors: DRIVERS.iter().filter(|driver| driver.on_by_default).map(|driver| driver.name).collect(),
            ti: crate::ti::Settings::default(),
        }
    }
}

impl Settings {
    /// For a host that lies in `root/sys` and `root/proc`. NVML is off, since it would describe this machine.
    pub fn under(root: &Path) -> Self {
        let mut settings = Self { sysfs: root.join("sys"), procfs: root.join("proc"), ..Self::default() };
        settings.collectors.remove("nvml");
        settings
    }
}
