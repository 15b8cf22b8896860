//! Turns all threads' CPU time into the wall time during which any of them ran.
//!
//! Four threads that work for 10 ms and then wait 20 ms for a disk use more CPU time than the 30 ms that pass, so CPU
//! time alone would hide the wait. What shows it is that earlier frames did the same work in less time.

/// With less than this share of the CPU time, a frame does other work, and the past says nothing about it.
const OTHER_WORK: f64 = 0.6;
/// A frame with this share of the known overlap had no wait, and moves the estimate by this weight.
const NO_WAIT: f64 = 0.8;
const SMOOTHING: f64 = 0.25;

/// The host time and CPU time of the frames in which threads overlapped most.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overlap {
    host: f64,
    cpu: f64,
}

impl Overlap {
    /// The seconds of a frame's `host` time in which a thread ran.
    pub fn working(&mut self, host: f64, cpu: f64) -> f64 {
        let known = self.cpu - self.host;
        let weight = match () {
            () if known <= 0.0 || cpu < OTHER_WORK * self.cpu => 1.0,
            () if cpu - host >= NO_WAIT * known => SMOOTHING,
            () => 0.0,
        };
        self.host += (host - self.host) * weight;
        self.cpu += (cpu - self.cpu) * weight;
        if weight > 0.0 {
            return cpu.min(host);
        }
        // Extra CPU time may be one thread's; a saving is spread over all.
        (cpu - known).max(cpu * self.host / self.cpu).min(cpu).min(host)
    }
}

#[cfg(test)]
mod tests {
    use super::Overlap;

    #[test]
    fn a_wait_shows_though_threads_use_more_cpu_time_than_passes() {
        let after_steady_frames = |host, cpu| {
            let mut overlap = Overlap::default();
            (0..10).for_each(|_| assert_eq!(overlap.working(10.0, 40.0), 10.0));
            (0..50).map(|_| overlap.working(host, cpu)).last().unwrap()
        };
        assert_eq!(after_steady_frames(30.0, 40.0), 10.0, "a wait");
        assert_eq!(after_steady_frames(30.0, 60.0), 30.0, "more work on one thread");
        assert_eq!(after_steady_frames(20.0, 80.0), 20.0, "slower cores");
        assert_eq!(after_steady_frames(12.0, 10.0), 10.0, "other work");
    }
}
