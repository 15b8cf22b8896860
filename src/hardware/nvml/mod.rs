//! NVIDIA GPUs through NVML, which is loaded at run time. This file decides when the library is open; each GPU is read
//! on a thread of its own.

mod apps;
mod cached;
mod ffi;
mod gpm;
mod gpu;
mod health;
mod identity;
mod mig;
mod reader;
mod release;
mod roster;
mod slot;
mod throttle;
mod worker;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use self::health::Reset;
use self::reader::Request;
pub use self::release::NvmlRelease;
use self::roster::Roster;
use self::slot::Slot;
use self::worker::{HUNG_AFTER, Worker};
use super::{Driver, Host, SleepState, Source, Sources, sources};
use crate::model::{Readings, Time};

pub static DRIVER: Driver = Driver::new("nvml", "NVIDIA GPUs, through libnvidia-ml.so.1", discover).on_own_thread();

/// How often GPUs are counted again, and a library that would not start is tried again.
const RECOUNT_PERIOD: Duration = Duration::from_secs(5);
/// How long one GPU may hold up the others' readings.
const PATIENCE: Duration = Duration::from_millis(250);
/// Reading throttle reasons, clocks and power many times a second makes these cards' desktops stutter.
const GEFORCE_PERIOD: Duration = Duration::from_secs(1);
/// While a GPU awaits its reset, the library is opened for one sample at a time: at least this far apart, and for at
/// most one part in this many of the time.
const RESET_PERIOD: Duration = Duration::from_secs(5);
const RESET_DUTY: u32 = 10;

fn discover(host: &Host) -> Sources {
    // Looked at so that loading the driver later repeats this discovery.
    let has_driver = host.proc("driver/nvidia").exists();
    let slots = Slot::all(host);
    let expected = has_driver || !slots.is_empty();
    let (library, workers, roster, due, failure, reset_period) = Default::default();
    let mut nvidia = Nvidia { host: host.clone(), slots, library, workers, roster, due, failure, reset_period };
    if !expected && !host.settings().nvml_release.holds(Time::now()) {
        // Containers and WSL have the library without those files.
        nvidia.library = nvidia.load().ok().map(Arc::new);
    }
    sources((expected || nvidia.library.is_some()).then_some(nvidia))
}

struct Nvidia {
    host: Host,
    slots: Vec<Slot>,
    library: Option<Arc<Nvml>>,
    /// By NVML's index.
    workers: Vec<Worker>,
    roster: Roster,
    due: Time,
    failure: Option<String>,
    reset_period: Option<Duration>,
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

    fn recount(&mut self) -> anyhow::Result<()> {
        let library = match self.library.clone() {
            Some(library) => library,
            None => Arc::new(self.load().map_err(|error| self.give_up("NVML does not start", &error))?),
        };
        let count = library.device_count().map_err(|error| self.give_up("NVML cannot count GPUs", &error))?;
        self.library = Some(library);
        self.workers.truncate(count as usize);
        for index in self.workers.len() as u32..count {
            self.workers.push(Worker::start(index, &self.host).context("cannot start a GPU's thread")?);
        }
        Ok(())
    }

    fn give_up(&mut self, what: &str, error: &NvmlError) -> anyhow::Error {
        self.close();
        // The other errors are of the installation, and say nothing of the GPUs.
        if matches!(error, NvmlError::GpuLost | NvmlError::Unknown) {
            self.roster.lose_all(&self.slots, &self.host);
        }
        anyhow!("{what}: {error}")
    }

    fn close(&mut self) {
        self.workers.iter_mut().for_each(Worker::close);
        self.library = None;
    }

    fn read(&mut self, now: Time, patience: Duration, out: &mut Readings) {
        let slot_of = |worker: &Worker| self.slots.iter().find(|slot| worker.id.as_ref() == Some(&slot.id));
        for worker in &mut self.workers {
            match (&self.library, slot_of(worker).map_or(SleepState::Awake, |slot| slot.state)) {
                (_, SleepState::Asleep) => worker.ask(Request::Asleep(now), now),
                (Some(library), SleepState::Awake) => worker.ask(Request::Read(library.clone(), now), now),
                _ => worker.close(),
            }
        }
        let deadline = Instant::now() + patience;
        for index in 0..self.workers.len() {
            if self.workers[index].collect(deadline, out) {
                self.roster.note(&mut self.workers, index);
                let worker = &self.workers[index];
                slot_of(worker).filter(|_| worker.last.is_busy).inspect(|slot| slot.sleep.note_busy(now));
            }
        }
        if self.library.is_some() {
            self.roster.find_those_down(&self.workers, &self.slots, &self.host);
        }
        if self.workers.iter().any(Worker::is_refused) {
            self.host.advise("a GPU may not be opened", "allow its /dev/nvidiaN to this user and cgroup");
        }
    }
}

impl Source for Nvidia {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let began = Instant::now();
        self.slots.iter_mut().for_each(|slot| slot.state = slot.sleep.put(out, now));
        let is_released = self.host.settings().nvml_release.holds(now);
        // An open library can keep a GPU awake.
        let all_rest = !self.slots.is_empty() && self.slots.iter().all(|slot| slot.state != SleepState::Awake);
        let was_reading = self.library.is_some() && !self.workers.is_empty();
        if is_released || all_rest {
            self.close();
            (self.due, self.failure) = (now, None);
        } else if now >= self.due {
            self.due = now + RECOUNT_PERIOD;
            self.failure = self.recount().err().map(|error| format!("{error:#}"));
        }
        // Opening a GPU can take seconds.
        self.read(now, if was_reading { PATIENCE } else { HUNG_AFTER }, out);
        self.roster.put(&self.slots, !is_released && self.failure.is_none(), out);

        let awaits_reset = self.workers.iter().any(|worker| worker.last.reset == Reset::Now);
        if awaits_reset && self.reset_period.is_none() {
            tracing::warn!("the NVIDIA driver asks for a GPU to be reset, so NVML is closed between samples");
        }
        self.reset_period = awaits_reset.then(|| RESET_PERIOD.max(began.elapsed() * RESET_DUTY));
        if awaits_reset {
            self.close();
            self.due = now;
        }

        let fix = "see whether nvidia-smi works, and read `journalctl -k -g NVRM`; then reset the GPU, or reboot";
        let faults = self.roster.down.iter().map(|(id, fault)| format!("GPU {id}: {fault}"));
        let faults = faults.inspect(|fault| self.host.advise(fault, fix));
        let faults: Vec<_> = self.failure.iter().cloned().chain(faults).collect();
        if !faults.is_empty() {
            bail!(faults.join("; "));
        }
        Ok(())
    }

    fn period(&self) -> Duration {
        self.reset_period.or(self.roster.has_geforce().then_some(GEFORCE_PERIOD)).unwrap_or_default()
    }
}
