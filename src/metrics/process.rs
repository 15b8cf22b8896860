//! The exporter's own build, CPU time, memory and descriptors.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};
use std::{env, fmt};

use prometheus_client::encoding::DescriptorEncoder;
use rustix::process::{Resource, getrlimit};
use rustix::time::{ClockId, clock_gettime};

use super::{Family, Section};

const BUILD: Family = Family::gauge(
    "accel_exporter_build_info",
    &["version", "os", "arch"],
    "The exporter's version and platform; always 1",
);
const CONFIG_VALID: Family = Family::gauge(
    "accel_web_config_last_reload_successful",
    &[],
    "1 if the web configuration on disk is in force, 0 if it was refused and the previous one is",
);
const CPU: Family = Family::counter("process_cpu_seconds_total", &[], "The exporter's user and system CPU time");
const RESIDENT: Family = Family::gauge("process_resident_memory_bytes", &[], "The exporter's resident memory");
const VIRTUAL: Family = Family::gauge("process_virtual_memory_bytes", &[], "The exporter's virtual memory");
const OPEN_FDS: Family = Family::gauge("process_open_fds", &[], "The exporter's open file descriptors");
const MAX_FDS: Family = Family::gauge("process_max_fds", &[], "The most file descriptors that the exporter may open");
const START: Family = Family::gauge("process_start_time_seconds", &[], "When the exporter started, in Unix time");

pub fn section() -> Section {
    Section {
        title: "The exporter's process",
        families: vec![BUILD, CONFIG_VALID, CPU, RESIDENT, VIRTUAL, OPEN_FDS, MAX_FDS, START],
    }
}

/// Always read from the real `/proc`: `--path.procfs` may show another namespace, where `self` means nothing.
pub struct Process {
    statm: Option<File>,
    descriptors: Option<File>,
    started: Option<Duration>,
}

const DESCRIPTORS: &str = "/proc/self/fd";

impl Process {
    pub fn open() -> Self {
        Self {
            statm: File::open("/proc/self/statm").ok(),
            descriptors: File::open(DESCRIPTORS).ok(),
            started: SystemTime::UNIX_EPOCH.elapsed().ok(),
        }
    }

    /// `config_valid` is `None` without a web configuration.
    pub fn write(&self, encoder: &mut DescriptorEncoder, config_valid: Option<bool>) -> fmt::Result {
        let cpu = Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).ok();
        let (virtual_bytes, resident_bytes) = self.memory().unzip();
        BUILD.write(encoder, [([env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH], 1.0)])?;
        CONFIG_VALID.write_one(encoder, config_valid.map(f64::from))?;
        CPU.write_one(encoder, cpu.map(|cpu| cpu.as_secs_f64()))?;
        RESIDENT.write_one(encoder, resident_bytes)?;
        VIRTUAL.write_one(encoder, virtual_bytes)?;
        OPEN_FDS.write_one(encoder, self.open_descriptors().map(|count| count as f64))?;
        MAX_FDS.write_one(encoder, getrlimit(Resource::Nofile).current.map(|limit| limit as f64))?;
        START.write_one(encoder, self.started.map(|started| started.as_secs_f64()))
    }

    fn memory(&self) -> Option<(f64, f64)> {
        let mut buffer = [0; 160];
        let length = self.statm.as_ref()?.read_at(&mut buffer, 0).ok()?;
        let mut pages = str::from_utf8(&buffer[..length]).ok()?.split(' ').map(str::parse::<f64>);
        let mut next = || Some(pages.next()?.ok()? * rustix::param::page_size() as f64);
        Some((next()?, next()?))
    }

    fn open_descriptors(&self) -> Option<u64> {
        // From Linux 6.2 the folder's size is the count, which is far cheaper than listing it.
        match self.descriptors.as_ref()?.metadata().ok()?.len() {
            0 => Some(fs::read_dir(DESCRIPTORS).ok()?.count().saturating_sub(1) as u64),
            count => Some(count),
        }
    }
}
