//! What a GPU's own counters say that it spent its time on.

use std::time::Duration;

use serde::Serialize;

use super::{Component, hardware};
use crate::model::{Span, quantities as q};
use crate::timeline::{Join, Program};

/// A reading is of the half second before it, and stands until the next, so for this long it is of an earlier time.
const LAG: Duration = Duration::from_secs(1);
/// Of the peak bandwidth. A kernel that only copies reaches 0.8 to 0.9.
const MEMORY_BOUND: f64 = 0.6;
/// Less work than this is too little to say what limits it.
const LEAST_BUSY: f64 = 0.1;
/// Of the time with work. Below this, most SMs had none.
const FILLED: f64 = 0.5;

/// Shares of the time. They are the whole device's, whichever programs used it.
#[derive(Clone, Debug, Serialize)]
pub struct Activity {
    pub device: String,
    #[serde(skip)]
    pub name: Component,
    /// With any work at all.
    pub busy: f64,
    pub sm: f64,
    pub occupancy: Option<f64>,
    pub tensor: Option<f64>,
    pub dram: Option<f64>,
    pub limit: Option<ActivityLimit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ActivityLimit {
    Memory,
    SmallKernels,
}

impl Activity {
    /// Of each of the program's devices that has such counters.
    pub fn of_run(join: &Join, program: &Program) -> Vec<Self> {
        hardware::devices(program).into_iter().filter_map(|id| Self::during(join, id, program.span()?)).collect()
    }

    pub fn during(join: &Join, id: &str, span: Span) -> Option<Self> {
        let settled = [Span::new(span.start + LAG, span.end)];
        let mean = |unit| join.history.track(&q::DEVICE_ACTIVITY, [id, unit])?.mean(&settled);
        let (sm, tensor, dram) = (mean("sm")?, mean("tensor"), mean("dram"));
        let busy = mean("graphics")?.max(sm);
        let limit = match dram {
            _ if busy < LEAST_BUSY => None,
            Some(dram) if dram >= MEMORY_BOUND * busy && tensor < Some(dram) => Some(ActivityLimit::Memory),
            _ => (sm < FILLED * busy).then_some(ActivityLimit::SmallKernels),
        };
        let (device, name) = (id.into(), hardware::component(join, id));
        Some(Self { device, name, busy, sm, occupancy: mean("occupancy"), tensor, dram, limit })
    }

    /// The share of the memory's peak bandwidth that was used while there was work.
    pub fn bandwidth(&self) -> Option<f64> {
        self.dram.filter(|_| self.busy >= LEAST_BUSY).map(|dram| (dram / self.busy).min(1.0))
    }
}
