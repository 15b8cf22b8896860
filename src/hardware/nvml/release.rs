//! A request to close NVML for a while, since a GPU cannot be reset while any process has it open.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use crate::model::Time;

const LENGTH: Duration = Duration::from_secs(60);

/// Shared by its clones, so that it outlasts the rediscovery which a reset can cause.
#[derive(Clone, Debug, Default)]
pub struct NvmlRelease {
    /// For a signal handler to set.
    pub requested: Arc<AtomicBool>,
    until: Arc<Mutex<Time>>,
}

impl NvmlRelease {
    pub(super) fn holds(&self, now: Time) -> bool {
        let mut until = self.until.lock();
        if self.requested.swap(false, Relaxed) {
            tracing::info!("closing NVML for {} s, so that GPUs can be reset", LENGTH.as_secs());
            *until = now + LENGTH;
        }
        now < *until
    }
}

#[cfg(test)]
mod tests {
    use super::{NvmlRelease, Relaxed, Time};

    #[test]
    fn it_ends_a_minute_after_the_last_request() {
        let release = NvmlRelease::default();
        let holds = |(second, requested): (u64, bool)| {
            release.requested.store(requested, Relaxed);
            release.clone().holds(Time(second * 1_000_000_000))
        };
        let steps = [(1, false), (10, true), (50, true), (109, false), (110, false)];
        assert_eq!(steps.map(holds), [false, true, true, true, false]);
    }
}
