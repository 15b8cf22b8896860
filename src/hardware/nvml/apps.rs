//! Busy time and memory of the programs on a GPU, by name.

use std::collections::{BTreeMap, HashMap};

use nvml_wrapper::Device;
use nvml_wrapper::enums::device::UsedGpuMemory;

use crate::app_name::AppName;
use crate::hardware::Host;
use crate::model::quantities::{DEVICE_APP_BUSY, DEVICE_APP_MEMORY};
use crate::model::units::{Bytes, Seconds};
use crate::model::{AppId, Readings, Signal};

/// Further programs count as `other`.
const MOST_APPS: usize = 64;

pub struct Apps {
    device: String,
    host: Host,
    apps: BTreeMap<AppId, NvmlApp>,
    /// By process id.
    names: HashMap<u32, AppName>,
    /// In the driver's microseconds.
    last_sample: Option<u64>,
}

struct NvmlApp {
    busy: Signal<Seconds>,
    /// `None` where the GPU does not tell.
    share: Option<f64>,
    memory: Signal<Bytes>,
    bytes: Option<u64>,
}

impl Apps {
    pub fn new(device: &str, host: &Host) -> Self {
        let (apps, names, last_sample) = Default::default();
        Self { device: device.to_owned(), host: host.clone(), apps, names, last_sample }
    }

    pub fn refresh(&mut self, device: &Device) {
        let lists = [device.running_compute_processes(), device.running_graphics_processes()];
        // A process can be in both lists, with the same memory.
        let processes: BTreeMap<_, _> =
            lists.into_iter().flatten().flatten().map(|process| (process.pid, process.used_gpu_memory)).collect();
        let shares = if processes.is_empty() { None } else { self.shares(device) };
        self.apps.clear();
        self.names.retain(|pid, _| processes.contains_key(pid));
        for (pid, memory) in processes {
            let name = self.name(pid);
            let app = self.apps.entry(name).or_insert_with_key(|AppId { name, owner }| NvmlApp {
                busy: DEVICE_APP_BUSY.of([name, &self.device, "core"]).owned_by(owner),
                share: None,
                memory: DEVICE_APP_MEMORY.of([name, &self.device]).owned_by(owner),
                bytes: None,
            });
            if let Some(shares) = &shares {
                *app.share.get_or_insert(0.0) += shares.get(&pid).copied().unwrap_or(0.0);
            }
            if let UsedGpuMemory::Used(bytes) = memory {
                app.bytes = Some(app.bytes.unwrap_or(0).saturating_add(bytes));
            }
        }
    }

    /// Each process's share of the time since the last call.
    fn shares(&mut self, device: &Device) -> Option<HashMap<u32, f64>> {
        let mut samples = match device.process_utilization_stats(self.last_sample) {
            Err(nvml_wrapper::error::NvmlError::NotFound) => Vec::new(),
            samples => samples.ok()?,
        };
        samples.sort_by_key(|sample| sample.timestamp);
        self.last_sample = samples.last().map(|sample| sample.timestamp).max(self.last_sample);
        let valid = samples.iter().filter(|sample| sample.sm_util <= 100);
        Some(valid.map(|sample| (sample.pid, f64::from(sample.sm_util) / 100.0)).collect())
    }

    fn name(&mut self, pid: u32) -> AppId {
        let name = self.names.entry(pid).or_default();
        name.refresh_with_owner(self.host.proc(pid.to_string()).path(), &self.host.settings().owners);
        let name = name.id();
        if self.apps.len() < MOST_APPS || self.apps.contains_key(&name) { name } else { "other".into() }
    }

    pub fn put(&self, out: &mut Readings, elapsed: f64) {
        for app in self.apps.values() {
            out.put(&app.busy, app.share.map(|share| Seconds(share.min(1.0) * elapsed)));
            out.put(&app.memory, app.bytes.map(|bytes| Bytes(bytes as f64)));
        }
    }
}
