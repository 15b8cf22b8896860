//! Busy time by engine and by app, from what DRM drivers write in `/proc/PID/fdinfo`.

mod scan;
mod totals;

use std::time::Duration;

use self::scan::{Descriptor, ProcessScan};
use self::totals::{BusyTotals, ClientOwner};
use super::drm::{Card, msm_gpu};
use super::v3d::is_v3d;
use crate::hardware::formats::fdinfo::{self, DrmClient};
use crate::hardware::{Driver, Host, SleepGuard, SleepState, Source, Sources, sources};
use crate::model::{Readings, Time};

pub static DRIVER: Driver = Driver::new("fdinfo", "Busy time of GPUs and NPUs by engine and by app", discover)
    .every(Duration::from_secs(1))
    .on_own_thread();

/// The GPU drivers that keep usage statistics. Without one of them or an NPU, no process is looked at.
const GPU_DRIVERS: [&str; 8] = ["amdgpu", "i915", "xe", "panfrost", "panthor", "msm", "msm_dpu", "adreno"];

fn discover(host: &Host) -> Sources {
    let gpus = Card::gpus(host).into_iter().filter(|card| GPU_DRIVERS.contains(&&*card.driver) || is_v3d(card));
    let cards: Vec<_> = gpus.chain(Card::npus(host)).collect();
    if cards.is_empty() {
        return Sources::new();
    }
    let render_nodes = Card::render_nodes(host);
    let devices = cards.iter().map(|card| DrmDevice::new(card, &render_nodes)).collect();
    let scan = ProcessScan::new(&host.settings().procfs, host.settings().owners.clone()).ok();
    sources(scan.map(|scan| Fdinfo { host: host.clone(), devices, scan, totals: BusyTotals::default() }))
}

struct DrmDevice {
    id: String,
    /// As `drm-driver` gives it.
    driver: String,
    /// Its names under `/dev`.
    nodes: Vec<String>,
    sleep: SleepGuard,
    /// xe wakes the GPU to fill in an `fdinfo`.
    wakes: bool,
    /// Its own collector has the totals, of every user's processes.
    has_own_totals: bool,
}

impl DrmDevice {
    fn new(card: &Card, render_nodes: &[Card]) -> Self {
        let host = card.node.host();
        let is_msm = card.driver.starts_with("msm") || card.driver == "adreno";
        let nodes = render_nodes.iter().filter(|node| node.id == card.id).chain([card]);
        advise_on_profiling(card);
        Self {
            id: is_msm.then(|| msm_gpu(host)).flatten().map_or_else(|| card.id.clone(), |gpu| gpu.device_id()),
            driver: if is_msm {
                "msm"
            } else if is_v3d(card) {
                "v3d"
            } else {
                &card.driver
            }
            .to_owned(),
            nodes: nodes.map(|card| card.node.name().to_owned()).collect(),
            sleep: SleepGuard::new(&card.device),
            wakes: card.driver == "xe",
            has_own_totals: is_v3d(card) && card.device.open("gpu_stats").exists(),
        }
    }
}

/// Panfrost and Panthor count nothing until told to. A change of the switch repeats the discovery.
fn advise_on_profiling(card: &Card) {
    let (time_bit, on) = match &*card.driver {
        "panfrost" => (1, 1),
        "panthor" => (2, 3),
        _ => return,
    };
    if card.device.number::<u32>("profiling").is_some_and(|mask| mask & time_bit == 0) {
        let fix = format!("echo {on} | sudo tee {}", card.device.join("profiling").path().display());
        card.node.host().advise(format!("the load of {} is unknown while its profiling is off", card.id), fix);
    }
}

struct Fdinfo {
    host: Host,
    devices: Vec<DrmDevice>,
    scan: ProcessScan,
    totals: BusyTotals,
}

impl Fdinfo {
    fn device_of_node(&self, descriptor: &Descriptor) -> Option<usize> {
        let node = descriptor.node.as_deref()?;
        self.devices.iter().position(|device| device.nodes.iter().any(|name| name == node))
    }

    fn device_of(&self, descriptor: &Descriptor, client: &DrmClient) -> Option<usize> {
        if let Some(address) = client.pci_address {
            return self.devices.iter().position(|device| device.id == address);
        }
        self.device_of_node(descriptor).or_else(|| {
            let mut same_driver = self.devices.iter().enumerate().filter(|(_, device)| device.driver == client.driver);
            same_driver.next().filter(|_| same_driver.next().is_none()).map(|(index, _)| index)
        })
    }

    fn advise_on_refusals(&self) {
        let (refused, all) = self.scan.refusals();
        if refused > 0 {
            self.host.advise(
                format!("{refused} of {all} processes cannot be inspected, so their use of the GPU is not counted"),
                "run as root, or give the exporter CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
            );
        }
    }
}

impl Source for Fdinfo {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let may_read = |device: &mut DrmDevice| !device.wakes || device.sleep.check(now) == SleepState::Awake;
        let readable: Vec<_> = self.devices.iter_mut().map(may_read).collect();
        let all_readable = !readable.contains(&false);
        let is_first = !self.scan.has_begun();
        self.scan.advance(now, all_readable);
        if is_first {
            self.advise_on_refusals();
        }

        // A client that several processes hold goes to the latest, not to the session manager that opened it.
        for (process_id, process) in self.scan.holders().rev() {
            for descriptor in &process.descriptors {
                if !self.device_of_node(descriptor).map_or(all_readable, |index| readable[index]) {
                    continue;
                }
                let text = self.host.proc(format!("{process_id}/fdinfo")).text(descriptor.number.to_string());
                let Some(client) = text.as_deref().and_then(fdinfo::parse) else { continue };
                let Some(device) = self.device_of(descriptor, &client).map(|index| &self.devices[index]) else {
                    continue;
                };
                let owner = ClientOwner { app: process.name.id(), process: process_id, descriptor: descriptor.number };
                if self.totals.add(now, &device.id, &owner, &client) {
                    device.sleep.note_busy(now);
                }
            }
        }
        let needs_totals = |id: &str| !self.devices.iter().any(|device| device.id == id && device.has_own_totals);
        self.totals.put(now, out, needs_totals);
        Ok(())
    }
}
