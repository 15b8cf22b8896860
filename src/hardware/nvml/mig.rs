//! A GPU's MIG instances, each a device of its own.

use std::collections::BTreeMap;
use std::time::Duration;

use nvml_wrapper::Device;

use super::apps::Apps;
use super::cached::Cached;
use super::ffi;
use super::gpm::Gpm;
use super::gpu::{SLOW_PERIOD, put_memory};
use super::identity::Identity;
use crate::hardware::{Engine, Host};
use crate::model::{Readings, Time};

const LIST_PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Mig<'nvml> {
    /// By the id of the GPU instance. Its compute instances share its memory and its counters.
    instances: BTreeMap<u32, Instance<'nvml>>,
    list_due: Time,
}

struct Instance<'nvml> {
    device: Device<'nvml>,
    identity: Identity,
    core: Engine,
    gpm: Option<Gpm<'nvml>>,
    memory: Cached,
    apps: Apps,
}

impl<'nvml> Mig<'nvml> {
    pub fn put(&mut self, gpu: &Device<'nvml>, id: &str, host: &Host, out: &mut Readings, now: Time) {
        if now >= self.list_due {
            self.list_due = now + LIST_PERIOD;
            self.list(gpu, id, host);
        }
        for Instance { device, identity, core, gpm, memory, apps } in self.instances.values_mut() {
            identity.put(out);
            if let Some(gpm) = gpm {
                gpm.put(gpu, out, now);
                core.put_utilization(out, now, gpm.load);
            }
            if memory.put(out, now, SLOW_PERIOD, |out| put_memory(device, &identity.id, out)) {
                apps.refresh(device);
            }
            // NVML does not time the programs of an instance.
            apps.put(out, 0.0);
        }
    }

    fn list(&mut self, gpu: &Device<'nvml>, id: &str, host: &Host) {
        let mut known = std::mem::take(&mut self.instances);
        if !gpu.mig_mode().is_ok_and(|mode| mode.current != 0) {
            return;
        }
        // The indices have gaps.
        let devices = (0..gpu.mig_device_count().unwrap_or(0)).filter_map(|index| gpu.mig_device_by_index(index).ok());
        for (number, device) in devices.filter_map(|device| Some((ffi::gpu_instance_id(&device)?, device))) {
            self.instances.entry(number).or_insert_with(|| {
                let identity = Identity::read(&device, format!("{id}/mig{number}"));
                match known.remove(&number) {
                    Some(instance) => Instance { device, identity, ..instance },
                    None => Instance {
                        core: Engine::new(&identity.id, "core"),
                        gpm: Gpm::new(gpu, &identity.id, Some(number), host),
                        memory: Cached::default(),
                        apps: Apps::new(&identity.id, host),
                        device,
                        identity,
                    },
                }
            });
        }
        let (problem, fix) = match self.instances.values().next().map(|instance| instance.gpm.is_some()) {
            None => (
                "no instance can be seen",
                "create one with `nvidia-smi mig`; a container needs NVIDIA_MIG_MONITOR_DEVICES=all, or the instances themselves",
            ),
            Some(false) => (
                "NVML gives no load for it or its instances before Hopper, only their memory",
                "none; the probe still times each program's kernels",
            ),
            Some(true) => (
                "NVML gives no load for the whole GPU or by app; clocks, power, heat and errors are the whole GPU's",
                "none; each instance has its own load, activity and memory",
            ),
        };
        host.advise(format!("{id} is in MIG mode: {problem}"), fix);
    }
}
