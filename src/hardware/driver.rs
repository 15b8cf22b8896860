//! What a driver is to the sampler.

use std::time::Duration;

use super::{HardwareSettings, Host};
use crate::model::{Readings, Time};

/// One device, or one family of readings, that a driver found.
pub trait Source: Send {
    /// Puts all that is known now; what is left out is absent. A file that fails is no error, only a missing
    /// value. An error marks the collector as failed, and keeps what was put before it.
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()>;

    /// The shortest time until the next sample, where that depends on the device. It holds for the whole driver.
    fn period(&self) -> Duration {
        Duration::ZERO
    }
}

pub type Sources = Vec<Box<dyn Source>>;

/// Boxes what a driver's `discover` found.
pub fn sources<S: Source + 'static>(found: impl IntoIterator<Item = S>) -> Sources {
    found.into_iter().map(|source| Box::new(source) as Box<dyn Source>).collect()
}

pub struct Driver {
    /// As in `--collector.NAME` and the `collector` label.
    pub name: &'static str,
    /// What it reads, for `--help` and `doctor`.
    pub about: &'static str,
    /// Runs at the start, and again when something that it looked at through the host has changed.
    pub discover: fn(&Host) -> Sources,
    /// The shortest time between samples, whatever the sample interval.
    pub period: Duration,
    /// The same while the machine is idle.
    pub idle_period: Duration,
    /// Samples are spaced so that the driver is busy for at most one part in this many.
    pub duty: u32,
    pub own_thread: bool,
}

impl Driver {
    pub const fn new(name: &'static str, about: &'static str, discover: fn(&Host) -> Sources) -> Self {
        Self { name, about, discover, period: Duration::ZERO, idle_period: Duration::ZERO, duty: 20, own_thread: false }
    }

    pub fn is_on(&self, settings: &HardwareSettings) -> bool {
        settings.collectors.get(self.name) != Some(&false)
    }

    /// For reads that are costly, or that disturb the device.
    pub const fn every(self, period: Duration) -> Self {
        Self { period, ..self }
    }

    /// For values that move slowly: where they are dear to read, or the machine is idle, they are read less often.
    pub const fn unhurried(self) -> Self {
        Self { duty: 200, idle_period: Duration::from_secs(1), ..self }
    }

    /// For a driver that can take long outside a file read: in a library, a child process or a large scan.
    pub const fn on_own_thread(self) -> Self {
        Self { own_thread: true, ..self }
    }
}
