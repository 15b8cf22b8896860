//! What to sample, where, and how often.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::owner::Owners;

#[derive(Clone, Debug)]
pub struct HardwareSettings {
    pub sysfs: PathBuf,
    pub procfs: PathBuf,
    pub owners: Arc<Owners>,
    pub interval: Duration,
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
            clearing_reads: false,
            dumpsys: None,
            collectors: BTreeMap::new(),
            nvml_release: super::NvmlRelease::default(),
            ti: crate::ti::TiSettings::default(),
        }
    }
}

impl HardwareSettings {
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
