//! Why a GPU's clock is held back, and for how long.

use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons as Flags;
use nvml_wrapper::enum_wrappers::device::PerformancePolicy;

use crate::hardware::{ClockState, Counter};
use crate::model::ThrottleReason::{self, Cap, Power, Thermal};
use crate::model::quantities::{THROTTLED, THROTTLED_TIME};
use crate::model::units::{Ratio, Seconds, Watts};
use crate::model::{Readings, Signal};

/// How far, in seconds, the sampled time may run ahead of the driver's and still be set against it.
const LONGEST_LEAD: f64 = 2.0;
/// A power cap counts from this load, or from this share of the power limit.
const BUSY: f64 = 0.5;
const NEAR_LIMIT: f64 = 0.9;

/// The flags are cheap and say when. The driver's counters are dear, and add what fell between two samples.
pub struct NvmlThrottles {
    reasons: [NvmlReason; 3],
}

struct NvmlReason {
    reason: ThrottleReason,
    state: Signal<bool>,
    time: Signal<Seconds>,
    policy: Option<PerformancePolicy>,
    nanoseconds: Counter,
    lead: f64,
    /// The counters run at rest too, so they say nothing of such a stretch.
    rested_since_count: bool,
}

/// How hard the GPU works, which decides whether a flag holds anything back.
pub struct Effort {
    pub load: Option<Ratio>,
    pub power: Option<Watts>,
    pub power_limit: Option<Watts>,
    pub clocks: [ClockState; 2],
}

impl Effort {
    /// Laptops and GeForce cards show a power cap at rest, and not always with the idle flag.
    fn can_be_held_back(&self, flags: Flags, reason: ThrottleReason) -> bool {
        let at_limit = self.power.zip(self.power_limit).is_some_and(|(power, limit)| power.0 >= NEAR_LIMIT * limit.0);
        let is_enough = |load: Ratio| match reason {
            Power if !flags.contains(Flags::HW_POWER_BRAKE_SLOWDOWN) => load.0 >= BUSY || at_limit,
            _ => load.0 > 0.0,
        };
        !flags.contains(Flags::GPU_IDLE) && self.load.is_none_or(is_enough)
    }

    fn is_flagged(&self, flags: Flags, reason: ThrottleReason) -> bool {
        let heat = Flags::SW_THERMAL_SLOWDOWN | Flags::HW_THERMAL_SLOWDOWN;
        let power = Flags::SW_POWER_CAP | Flags::HW_POWER_BRAKE_SLOWDOWN;
        let is_lowered = |clock: &ClockState| ClockState { limit: clock.now, ..*clock }.is_limited() == Some(true);
        match reason {
            Thermal => flags.intersects(heat),
            Power => flags.intersects(power),
            _ if flags.contains(Flags::HW_SLOWDOWN) => !flags.intersects(heat | Flags::HW_POWER_BRAKE_SLOWDOWN),
            // Locked clocks raise this flag too, even when they are locked at the maximum.
            _ => {
                flags.contains(Flags::APPLICATIONS_CLOCKS_SETTING)
                    && !flags.intersects(heat | power)
                    && self.clocks.iter().any(is_lowered)
            }
        }
    }
}

impl NvmlThrottles {
    pub fn new(device: &str) -> Self {
        let policies =
            [(Thermal, Some(PerformancePolicy::Thermal)), (Power, Some(PerformancePolicy::Power)), (Cap, None)];
        let reasons = policies.map(|(reason, policy)| {
            let (state, time) = (THROTTLED.of([device, reason.name()]), THROTTLED_TIME.of([device, reason.name()]));
            NvmlReason {
                reason,
                state,
                time,
                policy,
                nanoseconds: Counter::default(),
                lead: 0.0,
                rested_since_count: false,
            }
        });
        Self { reasons }
    }

    pub fn put_asleep(&mut self, out: &mut Readings) {
        for reason in &mut self.reasons {
            reason.nanoseconds = Counter::default();
            out.put(&reason.state, false);
        }
    }

    pub fn put(&mut self, device: &Device, out: &mut Readings, effort: &Effort, elapsed: f64, reads_counters: bool) {
        let Ok(flags) = device.current_throttle_reasons() else { return };
        for reason in &mut self.reasons {
            let at_work = effort.can_be_held_back(flags, reason.reason);
            let active = at_work && effort.is_flagged(flags, reason.reason);
            let sampled = if active { elapsed } else { 0.0 };
            reason.lead += sampled;
            reason.rested_since_count |= !at_work;
            let missed = if reads_counters { reason.missed(device) } else { 0.0 };
            out.put(&reason.state, active);
            out.put(&reason.time, Seconds(sampled + if reason.rested_since_count { 0.0 } else { missed }));
            if reads_counters {
                reason.rested_since_count = !at_work;
            }
        }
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
