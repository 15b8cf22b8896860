//! A file for each cause, which looks for its evidence; here they are sorted by how they act.

pub mod communication;
pub mod compilation;
mod cores;
mod cpu_clock;
mod cpu_contention;
mod device_clock;
mod device_contention;
mod firmware;
mod host_thread;
pub mod kernel_work;
mod migration;
pub mod more_work;
mod quota;

use super::comparison::Comparison;
use super::suspect::Suspect;
use crate::explain::{Evidence, Shift, hardware};

pub struct CpuSuspects {
    /// Causes that make the same work take more CPU time.
    pub slower: Vec<Suspect>,
    /// A cause that keeps threads from running, and the most seconds a frame that it can account for.
    pub starved: Option<(Suspect, f64)>,
    pub clocks_are_known: bool,
    /// The one thread whose work grew as the frame did.
    pub thread: Option<Evidence>,
}

impl CpuSuspects {
    pub fn find(comparison: &Comparison) -> Self {
        let cores = cores::used(comparison);
        Self {
            slower: cpu_clock::find(comparison, &cores)
                .into_iter()
                .chain(migration::find(comparison, &cores))
                .collect(),
            starved: quota::find(comparison).or_else(|| cpu_contention::find(comparison)),
            thread: host_thread::find(comparison),
            clocks_are_known: cores.iter().any(|used| used.core.frequency.is_some()),
        }
    }
}

pub struct DeviceSuspects {
    /// A throttle or a governor.
    pub slower: Option<Suspect>,
    pub contention: Option<Suspect>,
    /// By the device's own counters.
    pub load: Option<Shift>,
}

impl DeviceSuspects {
    pub fn find(comparison: &Comparison, device: &str) -> Self {
        let load = |spans| hardware::load(comparison.join.history, device, spans);
        let load = load(&comparison.before.spans).zip(load(&comparison.after.spans));
        let load = load.map(|(before, after)| Shift { before, after });
        let slower = device_clock::find(comparison, device, load);
        Self { slower, contention: device_contention::find(comparison, device, load), load }
    }
}
