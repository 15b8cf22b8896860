//! NVIDIA GPUs through NVML, which is loaded at run time.

mod apps;
mod gpu;
mod throttle;

use std::time::Duration;

use anyhow::anyhow;
use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use self::gpu::NvmlGpu;
use super::{Driver, Host, Node, SleepGuard, SleepState, Source, Sources, sources};
use crate::model::quantities::DEVICE_INFO;
use crate::model::units::Present;
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver = Driver::new("nvml", "NVIDIA GPUs, through libnvidia-ml.so.1", discover).on_own_thread();

/// How often GPUs are counted again, and a library that would not start is tried again.
const RECOUNT_PERIOD: Duration = Duration::from_secs(5);
/// The driver keeps its own idle timer, and does not show it.
const TIME_TO_SLEEP: Duration = Duration::from_secs(15);

fn discover(host: &Host) -> Sources {
    // Looked at so that loading the driver later repeats this discovery.
    let has_driver = host.proc("driver/nvidia").exists();
    let bound = host.sys("bus/pci/drivers/nvidia").children().into_iter().filter(|entry| entry.name().contains(':'));
    let slots: Vec<_> = bound.map(|device| PciDevice::new(&device)).collect();
    let expected = has_driver || !slots.is_empty();
    let mut nvidia = Nvidia { host: host.clone(), slots, library: None, gpus: Vec::new(), due: Time(0), failure: None };
    if !expected {
        // Containers and WSL have the library without those files.
        nvidia.library = nvidia.load().ok();
    }
    sources((expected || nvidia.library.is_some()).then_some(nvidia))
}

/// A GPU as the kernel sees it, which tells whether it sleeps without waking it.
struct PciDevice {
    id: String,
    sleep: SleepGuard,
    state: SleepState,
    info: Signal<Present>,
}

impl PciDevice {
    fn new(device: &Node) -> Self {
        let id = device.device_id();
        let report = || device.host().proc("driver/nvidia/gpus").join(&id).snapshot("power");
        let is_asleep = || device.snapshot("power/runtime_status").is_some_and(|status| status.starts_with(b"suspend"));
        let can_sleep = device.text("power/control").as_deref() == Some("auto")
            && (is_asleep() || report().is_none_or(|report| has_runtime_d3(&String::from_utf8_lossy(&report))));
        let sleep = SleepGuard::with_delay(device, can_sleep.then_some(TIME_TO_SLEEP));
        Self { info: DEVICE_INFO.of([&id, "gpu", "nvidia", ""]), id, sleep, state: SleepState::Awake }
    }
}

fn has_runtime_d3(report: &str) -> bool {
    report.lines().any(|line| line.starts_with("Runtime D3 status") && line.contains("Enabled"))
}

struct Nvidia {
    host: Host,
    slots: Vec<PciDevice>,
    library: Option<Nvml>,
    gpus: Vec<NvmlGpu>,
    due: Time,
    failure: Option<String>,
}

impl Nvidia {
    fn load(&self) -> Result<Nvml, NvmlError> {
        Nvml::init().inspect_err(|error| {
            let fix = match error {
                NvmlError::LibloadingError(_) if self.slots.is_empty() && !self.host.proc("driver/nvidia").exists() => {
                    return;
                }
                NvmlError::LibloadingError(_) => {
                    "install the driver's libnvidia-ml.so.1 (Debian: libnvidia-ml1), or start the container with --gpus all"
                }
                NvmlError::DriverNotLoaded => "sudo modprobe nvidia",
                NvmlError::LibRmVersionMismatch => "reboot, so that the kernel module matches the upgraded library",
                NvmlError::NoPermission => "give this user access to /dev/nvidia*: sudo usermod -aG video $USER",
                _ => "see whether nvidia-smi works",
            };
            self.host.advise(format!("NVML does not start: {error}"), fix);
        })
    }

    /// Keeps the state of the GPUs that are still there.
    fn recount(&mut self) -> anyhow::Result<()> {
        let library = match self.library.take() {
            Some(library) => library,
            None => self.load().map_err(|error| anyhow!("NVML does not start: {error}"))?,
        };
        let count = library.device_count().map_err(|error| anyhow!("NVML cannot count GPUs: {error}"))?;
        let all_awake = self.slots.iter().all(|slot| slot.state == SleepState::Awake);
        if all_awake || self.gpus.is_empty() {
            let mut known = std::mem::take(&mut self.gpus);
            self.gpus.extend((0..count).filter_map(|index| NvmlGpu::find(&library, index, &mut known, &self.host)));
        }
        self.library = Some(library);
        Ok(())
    }
}

impl Source for Nvidia {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        self.slots.iter_mut().for_each(|slot| slot.state = slot.sleep.put(out, now));
        if !self.slots.is_empty() && self.slots.iter().all(|slot| slot.state != SleepState::Awake) {
            // An open library can keep a GPU awake.
            (self.library, self.due, self.failure) = (None, now, None);
        } else if now >= self.due {
            self.due = now + RECOUNT_PERIOD;
            self.failure = self.recount().err().map(|error| error.to_string());
        }

        let mut outcome = self.failure.as_ref().map_or(Ok(()), |failure| Err(anyhow!("{failure}")));
        for gpu in &mut self.gpus {
            out.put(&gpu.info, Present);
            let slot = self.slots.iter().find(|slot| slot.id == gpu.id);
            match (&self.library, slot.map_or(SleepState::Awake, |slot| slot.state)) {
                (_, SleepState::Asleep) => gpu.put_asleep(out, now),
                (Some(library), SleepState::Awake) => match gpu.put(library, out, now) {
                    Ok(is_busy) => slot.filter(|_| is_busy).into_iter().for_each(|slot| slot.sleep.note_busy(now)),
                    Err(error) => outcome = Err(anyhow!("GPU {}: {error}", gpu.id)),
                },
                _ => {}
            }
        }
        let unopened = self.slots.iter().filter(|slot| self.gpus.iter().all(|gpu| gpu.id != slot.id));
        unopened.filter(|slot| slot.state != SleepState::Awake).for_each(|slot| out.put(&slot.info, Present));
        outcome
    }
}
