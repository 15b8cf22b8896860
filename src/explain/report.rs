//! What an analysis finds. What is serialized here is part of the JSON contract: fields may be added, never changed.

use std::collections::BTreeMap;
use std::time::SystemTime;

use accel_protocol::OperationKind;
use serde::Serialize;

use super::{Activity, Cause, Component, Evidence, Missing, Part, Shift};
use crate::model::units::Hertz;
use crate::model::{Owner, ThrottleReason, Time};
use crate::timeline::{FrameSource, Histogram};

#[derive(Clone, Debug)]
pub struct Report {
    /// The program whose frames were analysed.
    pub app: Option<String>,
    pub owner: Owner,
    /// Of the first frame, which the times in the report count from.
    pub started_at: Option<SystemTime>,
    pub simulated: bool,
    pub from_saved_log: bool,
    pub frames: FrameSummary,
    /// Costliest first.
    pub kernels: Vec<KernelSummary>,
    pub transfers: Vec<TransferSummary>,
    /// Largest first.
    pub slowdowns: Vec<Slowdown>,
    /// The longest first.
    pub hitches: Vec<Hitch>,
    /// Those on hardware that the program used, whether or not they cost anything.
    pub throttles: Vec<ThrottleSummary>,
    pub activity: Vec<Activity>,
    pub unreadable: Vec<Missing>,
    pub lost_records: BTreeMap<&'static str, u64>,
    pub notes: Vec<Note>,
}

impl Report {
    /// The largest of those that last to its end, unless an old one has cost more.
    pub fn lasting_slowdown(&self) -> Option<&Slowdown> {
        let found = self.slowdowns.iter().find(|slowdown| slowdown.ongoing)?;
        let own = found.added_seconds() * found.slow_share;
        // The old one's rise is up to now, and so holds that of a later step.
        let later = if found.is_of_all_frames() { own } else { 0.0 };
        self.old_slowdown().is_none_or(|old| own >= old.work.rise() - later).then_some(found)
    }

    pub fn old_slowdown(&self) -> Option<&OldSlowdown> {
        self.notes.iter().find_map(|note| if let Note::StillSlower(old) = note { Some(old) } else { None })
    }

    /// Whether its answer is one of its `slowdowns`, and not an old one or that there is none.
    pub fn leads_with_a_slowdown(&self) -> bool {
        !self.slowdowns.is_empty() && (self.old_slowdown().is_none() || self.lasting_slowdown().is_some())
    }

    /// The largest cause of what lasts to its end.
    pub fn slowed_by(&self) -> Option<Cause> {
        let lasting = self.lasting_slowdown().and_then(|slowdown| slowdown.causes.first());
        lasting.map(|finding| finding.cause).or(self.old_slowdown().map(|old| old.cause))
    }
}

/// One that lasts, but began too long ago to be found in the frames that are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OldSlowdown {
    pub age_seconds: f64,
    /// Of a frame: before it began, and now.
    pub work: Shift,
    /// The largest, when it was last found.
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    StillSlower(OldSlowdown),
    FrameKernelNeverLaunched(String),
    FrameRangeNeverSeen(String),
    FramesInDoubt,
    RecordingDamaged,
    /// Entries that only the release which made the recording knows.
    EntriesSkipped {
        count: u64,
        exporter_version: String,
    },
    /// What the reader of an input has to say of it.
    Input(String),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct FrameSummary {
    pub count: u64,
    /// `kernel:NAME`, `marks`, `range:PREFIX`, `present`, `mangohud`, `gfxinfo`, `presentmon` or `none`.
    #[serde(serialize_with = "source_name")]
    pub source: Option<FrameSource>,
    /// From the first frame to the last.
    pub seconds: f64,
    pub mean_seconds: Option<f64>,
    pub p50_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
    pub p999_seconds: Option<f64>,
    pub max_seconds: Option<f64>,
    /// The rate of the slowest 1 % of the frames, and of the slowest 0.1 %.
    pub low_1_percent_fps: Option<f64>,
    pub low_0_1_percent_fps: Option<f64>,
    /// The mean frame less its idle time.
    pub work_seconds: Option<f64>,
    pub bound_by: Option<Bound>,
    pub pace_seconds: Option<f64>,
    /// Whether that pace is a display's.
    pub vsync: bool,
    /// The mean interval in the first third of the frames, and in the last.
    #[serde(skip)]
    pub thirds: Shift,
    /// All of them, listed or not.
    pub hitch_count: usize,
    /// The mean frame's parts, by phase.
    pub phase_seconds: BTreeMap<&'static str, f64>,
}

/// What sets the frame rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Host,
    Device,
    Pace,
    Demand,
}

fn source_name<S: serde::Serializer>(source: &Option<FrameSource>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&source.as_ref().map_or("none".into(), ToString::to_string))
}

#[derive(Clone, Debug, Serialize)]
pub struct KernelSummary {
    pub name: String,
    pub app: String,
    pub device: String,
    pub device_model: Option<String>,
    pub launches: u64,
    pub timed: u64,
    pub mean_seconds: Option<f64>,
    pub p50_seconds: Option<f64>,
    pub p99_seconds: Option<f64>,
    pub max_seconds: Option<f64>,
    /// From launch to start.
    pub wait_p50_seconds: Option<f64>,
    pub spread: Option<Spread>,
    pub api: &'static str,
    /// The method's own error is a large part of its time.
    pub too_short: bool,
    /// Then a wide spread is no wander.
    #[serde(skip)]
    pub is_of_several_shapes: bool,
    #[serde(skip)]
    pub durations: Histogram,
}

/// How far each part of a launch's time varies: its 95th percentile less its 5th.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub mostly: SpreadPlace,
    pub device_seconds: f64,
    pub queueing_seconds: f64,
    pub host_seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpreadPlace {
    /// No part varies much, against the kernel's time.
    Steady,
    Device,
    Queueing,
    Host,
}

#[derive(Clone, Debug, Serialize)]
pub struct TransferSummary {
    pub direction: String,
    pub app: String,
    pub device: String,
    pub count: u64,
    pub bytes: u64,
    pub mean_seconds: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Slowdown {
    pub shape: Shape,
    /// From 0. When `kernel` is given, these count that kernel's launches.
    pub first_frame: u64,
    pub last_frame: u64,
    /// Given when this kernel ran outside frames, and its own time was analysed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// Since the first frame, or since the first launch of `kernel` if that came sooner.
    pub at_seconds: f64,
    pub measure: Measure,
    pub before_seconds: f64,
    pub after_seconds: f64,
    /// Whether it lasted to the end.
    pub ongoing: bool,
    /// How many spikes there were, or how often a slowdown like this one came.
    pub occurrences: usize,
    /// Largest first; they add up to the slowdown.
    #[serde(skip)]
    pub causes: Vec<Finding>,
    #[serde(skip)]
    pub at: Time,
    #[serde(skip)]
    pub interval: Shift,
    /// Of the slow frames, with those that missed a tick, which `interval` may leave out as noise.
    #[serde(skip)]
    pub felt_interval: f64,
    /// Of the frames from the first to the last, those that were slow.
    #[serde(skip)]
    pub slow_share: f64,
}

/// What a slowdown's seconds are of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Interval,
    Work,
    Kernel,
}

/// A single long frame. Where frames come on demand, its seconds are of work.
#[derive(Clone, Debug, Serialize)]
pub struct Hitch {
    pub frame: u64,
    pub at_seconds: f64,
    pub seconds: f64,
    pub usual_seconds: f64,
    #[serde(skip)]
    pub causes: Vec<Finding>,
}

impl Slowdown {
    pub fn added_seconds(&self) -> f64 {
        self.after_seconds - self.before_seconds
    }

    /// Not of a few frames, nor of one kernel.
    pub fn is_of_all_frames(&self) -> bool {
        self.shape != Shape::Spikes && self.kernel.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Step,
    Drift,
    Spikes,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    pub component: String,
    pub parts: Vec<Part>,
    /// Added to each frame.
    pub seconds: f64,
    /// The main piece first.
    pub evidence: Vec<Evidence>,
}

impl Finding {
    /// The kernel that grew most, where one did.
    pub fn kernel(&self) -> Option<&str> {
        self.evidence.iter().find_map(|evidence| match evidence {
            Evidence::NewOperation { operation: OperationKind::Kernel(name), .. }
            | Evidence::Launches { operation: OperationKind::Kernel(name), .. }
            | Evidence::Work { operation: OperationKind::Kernel(name), .. }
            | Evidence::Collective { operation: OperationKind::Kernel(name), .. }
            | Evidence::SlowerWithOthersWork { operation: OperationKind::Kernel(name), .. }
            | Evidence::SameWorkSlower { operation: OperationKind::Kernel(name), .. } => Some(name.as_str()),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ThrottleSummary {
    pub reason: ThrottleReason,
    pub component: String,
    pub seconds: f64,
    /// Of the run.
    pub share: f64,
    /// The mean frame while it held, and at other times.
    pub frame_seconds: Option<f64>,
    pub other_frame_seconds: Option<f64>,
    /// Whether it held for nearly all of the run, which then has little or no unthrottled time to compare with.
    pub throughout: bool,
    #[serde(skip)]
    pub name: Component,
    #[serde(skip)]
    pub clock: Option<ThrottledClock>,
    #[serde(skip)]
    pub sensors: Option<Evidence>,
}

#[derive(Clone, Copy, Debug)]
pub enum ThrottledClock {
    AtItsHighest,
    Lowered { mean: Hertz, max: Hertz },
}
