//! Every GPU that is known, which of them are down, and their Xid errors. All of this outlasts a GPU's last answer.

use std::collections::BTreeMap;

use super::health::Reset;
use super::identity::Identity;
use super::slot::{self, Slot};
use super::worker::Worker;
use crate::hardware::{Host, SleepState};
use crate::model::quantities::{DEVICE_RESET_REQUIRED, DEVICE_UP, DEVICE_XID_ERRORS};
use crate::model::units::Count;
use crate::model::{Readings, Signal};

#[derive(Default)]
pub struct Roster {
    gpus: BTreeMap<String, KnownGpu>,
    /// With the reason.
    pub down: BTreeMap<String, String>,
}

struct KnownGpu {
    identity: Identity,
    up: Signal<bool>,
    reset_required: (Signal<bool>, bool),
    /// By code, with the number since the last sample.
    xids: BTreeMap<u64, (Signal<Count>, f64)>,
}

impl Roster {
    /// Takes what is new in the last reply of the worker at `index`.
    pub fn note(&mut self, workers: &mut [Worker], index: usize) {
        if let Some(identity) = workers[index].last.identity.take() {
            let id = &identity.id;
            workers.iter_mut().for_each(|other| drop(other.id.take_if(|own| own == id)));
            workers[index].id = Some(id.clone());
            let xids = self.gpus.remove(id).map(|gpu| gpu.xids).unwrap_or_default();
            let (up, reset_required) = (DEVICE_UP.of([id]), (DEVICE_RESET_REQUIRED.of([id]), false));
            self.gpus.insert(id.clone(), KnownGpu { identity, up, reset_required, xids });
        }
        let Worker { id, last, .. } = &workers[index];
        let Some(gpu) = id.as_ref().and_then(|id| self.gpus.get_mut(id)) else { return };
        gpu.reset_required.1 = last.reset != Reset::NotNeeded;
        for code in &last.xids {
            let new = || (DEVICE_XID_ERRORS.of([&gpu.identity.id, &code.to_string()]), 0.0);
            gpu.xids.entry(*code).or_insert_with(new).1 += 1.0;
        }
    }

    pub fn find_those_down(&mut self, workers: &[Worker], slots: &[Slot], host: &Host) {
        self.down = workers.iter().filter_map(|worker| Some((worker.id.clone()?, worker.fault()?))).collect();
        if workers.iter().any(Worker::is_starting) {
            return;
        }
        let is_unlisted = |id: &&String| workers.iter().all(|worker| worker.id.as_ref() != Some(id));
        let mut missing: Vec<_> = self.gpus.keys().filter(is_unlisted).cloned().collect();

        // NVML gives no address for a GPU that it cannot open, and leaves out one that the driver could not start.
        let unnamed = workers.iter().enumerate().filter(|(_, worker)| worker.id.is_none());
        let unnamed: Vec<_> = unnamed.filter_map(|(index, worker)| Some((index, worker.fault()?))).collect();
        let vacant: Vec<_> = slots.iter().map(|slot| &slot.id).filter(is_unlisted).cloned().collect();
        if vacant.len() == unnamed.len() || (vacant.len() > unnamed.len() && slot::may_open(host, slots.len())) {
            missing.extend(vacant.into_iter().filter(|id| !self.gpus.contains_key(id)));
        }
        let mut unnamed = unnamed.into_iter();
        for id in missing {
            self.down.insert(id, unnamed.next().map_or("NVML does not list it".into(), |(_, fault)| fault));
        }
        self.down.extend(unnamed.map(|(index, fault)| (format!("gpu{index}"), fault)));
    }

    pub fn lose_all(&mut self, slots: &[Slot], host: &Host) {
        let are_ours = slot::may_open(host, slots.len());
        let ids = self.gpus.keys().chain(slots.iter().filter(|_| are_ours).map(|slot| &slot.id));
        self.down.extend(ids.map(|id| (id.clone(), "NVML cannot reach it".into())));
    }

    pub fn has_geforce(&self) -> bool {
        self.gpus.values().any(|gpu| gpu.identity.is_geforce())
    }

    /// Unless `is_watching`, it is not known whether a GPU that was up still is.
    pub fn put(&mut self, slots: &[Slot], is_watching: bool, out: &mut Readings) {
        for (id, gpu) in &mut self.gpus {
            let is_up = !self.down.contains_key(id);
            gpu.identity.put(out);
            out.put(&gpu.up, (is_watching || !is_up).then_some(is_up));
            out.put(&gpu.reset_required.0, gpu.reset_required.1);
            gpu.xids.values_mut().for_each(|(signal, new)| out.put(signal, Count(std::mem::take(new))));
        }
        let resting = slots.iter().filter(|slot| slot.state != SleepState::Awake && !self.down.contains_key(&slot.id));
        for id in self.down.keys().chain(resting.map(|slot| &slot.id)).filter(|id| !self.gpus.contains_key(*id)) {
            Identity::unknown(id).put(out);
            out.put(&DEVICE_UP.of([id]), self.down.contains_key(id).then_some(false));
        }
    }
}
