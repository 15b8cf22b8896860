//! Google Tensor. Its files carry devfreq's names, but are in kHz.

use crate::hardware::vendors::soc::{Scaling, SocDevice, parse_percent};
use crate::hardware::{Attribute, ClockState, Node};
use crate::model::ThrottleReason;
use crate::model::units::Hertz;

pub(super) fn adapt(device: &Node, gpu: &mut SocDevice) -> bool {
    let Some(clock) = device.open("cur_freq").found() else { return false };
    gpu.gauge_file(device.open("utilization"), parse_percent);
    gpu.scaling(Locks {
        clock,
        max: device.number("max_freq").map(kilohertz),
        table: device.open("clock_info"),
        user_limit: device.open("scaling_max_freq"),
    });
    true
}

fn kilohertz(value: u32) -> Hertz {
    Hertz(f64::from(value) * 1e3)
}

/// From the table of locks in `clock_info`: the limit in force, and the reason if a lock at that limit names one.
pub fn parse_locks(text: &str) -> Option<(Hertz, Option<ThrottleReason>)> {
    let upper = |name: &str| {
        let row = text.lines().find(|line| line.split('|').next().map(str::trim) == Some(name))?;
        row.split('|').nth(2)?.trim().parse::<u32>().ok()
    };
    let limit = upper("Effective Range")?;
    // `bcl` is the battery's current limiter.
    let reasons = [("thermal", ThrottleReason::Thermal), ("bcl", ThrottleReason::Power)];
    let reason = reasons.into_iter().find(|(name, _)| upper(name) == Some(limit)).map(|(_, reason)| reason);
    Some((kilohertz(limit), reason))
}

struct Locks {
    clock: Attribute,
    max: Option<Hertz>,
    table: Attribute,
    /// Shows no lock but the user's.
    user_limit: Attribute,
}

impl Scaling for Locks {
    fn further_reasons(&self) -> &'static [ThrottleReason] {
        &[ThrottleReason::Power]
    }

    fn read(&mut self, _idle: bool) -> (ClockState, Option<ThrottleReason>) {
        let (limit, reason) = self.table.text().and_then(parse_locks).unzip();
        let limit = limit.or_else(|| self.user_limit.number().map(kilohertz));
        let state = ClockState { now: self.clock.number().map(kilohertz), limit, max: self.max };
        // A lock that has been released stays in the table, at the highest step.
        (state, reason.flatten().filter(|_| state.is_limited() == Some(true)))
    }
}
