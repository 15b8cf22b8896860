//! The report as data.

use serde::Serialize;

/// With less of a core left, one slow frame or a second client makes it miss the rate.
const COMFORTABLE_HEADROOM: f64 = 0.1;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sufficiency {
    Idle,
    Enough,
    Unknown,
    Tight,
    NotEnough,
}

/// Its fields are those of the JSON report's `ti`.
#[derive(Debug, Serialize)]
pub struct TiReport {
    pub soc: Option<&'static str>,
    /// The worst of the DSPs' verdicts and of `limits`.
    pub verdict: Sufficiency,
    pub wanted_fps: Option<f64>,
    /// Those with an MMA first.
    pub cores: Vec<CoreReport>,
    /// The units of any kind that are nearly full, or would be at the wanted rate; the tightest first.
    pub limits: Vec<FullUnit>,
    /// The unit with least room, full or not.
    pub tightest: Option<FullUnit>,
    pub accelerators: Vec<Accelerator>,
    pub nodes: Vec<NodeReport>,
    pub ddr: Ddr,
    /// What is missing for a fuller answer, and how to supply it.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CoreReport {
    pub device: &'static str,
    pub model: &'static str,
    pub has_mma: bool,
    /// Only DSPs have one.
    pub verdict: Option<Sufficiency>,
    pub readings: usize,
    /// The median of the readings in which the core was at work.
    pub load_ratio: Option<f64>,
    pub highest_load_ratio: Option<f64>,
    pub fps: Option<f64>,
    pub max_fps: Option<f64>,
    pub headroom_ratio: Option<f64>,
    pub delivered_tops: Option<f64>,
    pub attainable_tops: Option<f64>,
    pub peak_tops: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FullUnit {
    pub device: String,
    pub verdict: Sufficiency,
    pub load_ratio: f64,
    pub headroom_ratio: f64,
}

#[derive(Debug, Serialize)]
pub struct Accelerator {
    pub device: String,
    pub load_ratio: f64,
}

#[derive(Debug, Serialize)]
pub struct NodeReport {
    pub graph: String,
    pub name: String,
    pub device: String,
    pub executions: u64,
    pub mean_seconds: f64,
    pub min_seconds: f64,
    pub max_seconds: f64,
}

#[derive(Debug, Serialize)]
pub struct Ddr {
    pub read_bytes_per_second: Option<f64>,
    pub write_bytes_per_second: Option<f64>,
    pub max_bytes_per_second: Option<f64>,
}

impl Sufficiency {
    pub fn of_headroom(headroom: Option<f64>) -> Self {
        match headroom {
            None => Self::Unknown,
            Some(left) if left < 0.0 => Self::NotEnough,
            Some(left) if left < COMFORTABLE_HEADROOM => Self::Tight,
            Some(_) => Self::Enough,
        }
    }
}
