//! One screen's worth of a running exporter: what `top` shows, and `/status.json` serves to it.
//!
//! The two may be of different releases, so fields are only added, and each has a default.

mod hardware;
mod programs;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::exporter::Exporter;
use crate::model::{AppId, Owner, Time};

/// Programs are explained anew after a pause of this many times what that took, however many ask.
const PAUSE_FACTOR: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub version: u32,
    pub host: String,
    pub simulated: bool,
    pub devices: Vec<DeviceStatus>,
    /// The hottest first.
    pub sensors: Vec<SensorStatus>,
    /// Those in force.
    pub throttles: Vec<ThrottleStatus>,
    /// The worst first.
    pub programs: Vec<ProgramStatus>,
    pub programs_left_out: usize,
}

/// An accelerator, or all CPUs of one kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceStatus {
    pub id: String,
    pub model: String,
    pub asleep: bool,
    pub busy_ratio: Option<f64>,
    pub hertz: Option<f64>,
    pub max_hertz: Option<f64>,
    pub celsius: Option<f64>,
    pub watts: Option<f64>,
    pub memory_used_bytes: Option<f64>,
    /// The reasons.
    pub throttles: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SensorStatus {
    pub name: String,
    pub celsius: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ThrottleStatus {
    pub component: String,
    pub reason: String,
}

/// An app's worst process. Its figures are of the live history, unless they say otherwise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramStatus {
    pub app: String,
    #[serde(flatten)]
    pub owner: Owner,
    pub ended: bool,
    /// The mean of the latest frames, if they are still coming.
    pub frame_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
    pub hitches: usize,
    /// The longest frame of each half second, the oldest first.
    pub recent_seconds: Vec<f64>,
    /// The largest cause of a slowdown that lasts.
    pub slowed_by: Option<String>,
    pub verdict: String,
    /// The costliest first.
    pub kernels: Vec<KernelStatus>,
}

impl ProgramStatus {
    pub fn id(&self) -> AppId {
        AppId::new(&self.app, &self.owner)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelStatus {
    pub name: String,
    /// Of the time of all the app's kernels.
    pub share: Option<f64>,
    pub launches: u64,
    pub mean_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
}

#[derive(Default)]
pub struct StatusReader {
    programs: Vec<ProgramStatus>,
    programs_left_out: usize,
    programs_due: Time,
}

impl StatusReader {
    /// Slow.
    pub fn read(&mut self, exporter: &Exporter) -> Status {
        let began = Time::now();
        if began >= self.programs_due {
            (self.programs, self.programs_left_out) = programs::read(exporter);
            self.programs_due = Time::now() + (Time::now().since(began) * PAUSE_FACTOR).min(LONGEST_PAUSE);
        }
        Status {
            version: 1,
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            programs: self.programs.clone(),
            programs_left_out: self.programs_left_out,
            ..hardware::read(&exporter.pipeline)
        }
    }
}
