//! Why a GPU's clock is held back, and for how long.

use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons as Flags;
use nvml_wrapper::enum_wrappers::device::PerformancePolicy;

use crate::hardware::Counter;
use crate::model::ThrottleReason::{self, Cap, Power, Thermal};
use crate::model::quantities::{THROTTLED, THROTTLED_TIME};
use crate::model::units::Seconds;
use crate::model::{Readings, Signal};

/// How far, in seconds, the sampled time may run ahead of the driver's and still be set against it.
const LONGEST_LEAD: f64 = 2.0;

/// The flags are cheap and say when. The driver's counters are dear, and add what fell between two samples.
pub struct NvmlThrottles {
    reasons: [NvmlReason; 3],
    worked_since_count: bool,
}

struct NvmlReason {
    reason: ThrottleReason,
    state: Signal<bool>,
    time: Signal<Seconds>,
    policy: Option<PerformancePolicy>,
    nanoseconds: Counter,
    lead: f64,
}

fn is_active(flags: Flags, reason: ThrottleReason) -> bool {
    let heat = Flags::SW_THERMAL_SLOWDOWN | Flags::HW_THERMAL_SLOWDOWN;
    // Laptops show their power cap while idle too.
    !flags.contains(Flags::GPU_IDLE)
        && match reason {
            Thermal => flags.intersects(heat),
            Power => flags.intersects(Flags::SW_POWER_CAP | Flags::HW_POWER_BRAKE_SLOWDOWN),
            _ => flags.contains(Flags::HW_SLOWDOWN) && !flags.intersects(heat | Flags::HW_POWER_BRAKE_SLOWDOWN),
        }
}

impl NvmlThrottles {
    pub fn new(device: &str) -> Self {
        let policies =
            [(Thermal, Some(PerformancePolicy::Thermal)), (Power, Some(PerformancePolicy::Power)), (Cap, None)];
        let reasons = policies.map(|(reason, policy)| {
            let (state, time) = (THROTTLED.of([device, reason.name()]), THROTTLED_TIME.of([device, reason.name()]));
            NvmlReason { reason, state, time, policy, nanoseconds: Counter::default(), lead: 0.0 }
        });
        Self { reasons, worked_since_count: false }
    }

    pub fn put_asleep(&mut self, out: &mut Readings) {
        for reason in &mut self.reasons {
            reason.nanoseconds = Counter::default();
            out.put(&reason.state, false);
        }
    }

    pub fn put(&mut self, device: &Device, out: &mut Readings, elapsed: f64, reads_counters: bool) {
        let Ok(flags) = device.current_throttle_reasons() else { return };
        self.worked_since_count |= !flags.contains(Flags::GPU_IDLE);
        for reason in &mut self.reasons {
            let active = is_active(flags, reason.reason);
            let sampled = if active { elapsed } else { 0.0 };
            reason.lead += sampled;
            let missed = if reads_counters { reason.missed(device) } else { 0.0 };
            out.put(&reason.state, active);
            out.put(&reason.time, Seconds(sampled + if self.worked_since_count { missed } else { 0.0 }));
        }
        self.worked_since_count &= !reads_counters;
    }
}

impl NvmlReason {
    /// The seconds that the driver has counted and the samples have not.
    fn missed(&mut self, device: &Device) -> f64 {
        let total = self.policy.and_then(|policy| device.violation_status(policy).ok());
        let counted = self.nanoseconds.increase(total.map(|total| total.violation_time)).unwrap_or(0) as f64 / 1e9;
        let missed = (counted - self.lead).clamp(0.0, LONGEST_LEAD);
        self.lead = (self.lead - counted).clamp(0.0, LONGEST_LEAD);
        missed
    }
}
