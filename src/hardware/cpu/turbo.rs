//! Turbo and `max_perf_pct`, which cpufreq's own limit and maximum do not show, or show wrongly.

use std::time::Duration;

use super::topology::cpu_folder;
use crate::hardware::clock::{highest, lowest};
use crate::hardware::{Attribute, ClockState, Host, Node};
use crate::model::units::{Hertz, Unit};

/// intel_pstate rounds its share up to a P-state.
const P_STATE: Hertz = Hertz(100e6);

/// The switches that act on every policy.
pub struct SwitchFiles {
    no_turbo: Attribute,
    boost: Attribute,
    max_perf_pct: Attribute,
}

#[derive(Clone, Copy)]
pub struct Switches {
    no_turbo: bool,
    boost: Option<bool>,
    /// Of the highest clock with turbo.
    percent: Option<u8>,
}

impl SwitchFiles {
    pub fn new(host: &Host) -> Self {
        let base = host.sys("devices/system/cpu");
        let pstate = base.join("intel_pstate");
        // A processor that has no turbo says that it is off.
        let has_turbo = |_: &Attribute| {
            let perf = |name| cpu_folder(host, 0).join("acpi_cppc").open(name).number::<u32>();
            pstate.open("turbo_pct").number() != Some(0)
                && perf("highest_perf").zip(perf("nominal_perf")).is_none_or(|(highest, nominal)| highest > nominal)
        };
        Self {
            no_turbo: pstate.open("no_turbo").found().filter(has_turbo).unwrap_or_default(),
            boost: base.open("cpufreq/boost"),
            max_perf_pct: pstate.open("max_perf_pct"),
        }
    }

    pub fn read(&mut self) -> Switches {
        Switches {
            no_turbo: self.no_turbo.flag() == Some(true),
            boost: self.boost.flag(),
            percent: self.max_perf_pct.number().filter(|percent| (1..100).contains(percent)),
        }
    }
}

/// One policy's turbo.
pub struct Turbo {
    /// Elsewhere boost is off by default, and that is no cap.
    is_x86: bool,
    top_step: Option<Hertz>,
    own_switch: Attribute,
    own_was_on: bool,
    /// Only AMD's driver gives the maximum with turbo whatever the switch says.
    states_max: bool,
    /// Newer kernels lower the maximum along with the limit, so the highest that was seen is kept.
    highest_max: Option<Hertz>,
    highest_limit: Option<Hertz>,
}

impl Turbo {
    pub fn new(folder: &Node, is_x86: bool, steps: &[Hertz]) -> Self {
        let open = |file| if is_x86 { folder.open(file) } else { Attribute::default() };
        let stated_max = open("amd_pstate_max_freq").scaled(1e3).map(Hertz).filter(|max| max.is_possible());
        Self {
            is_x86,
            top_step: highest(steps),
            own_switch: open("boost"),
            own_was_on: false,
            states_max: stated_max.is_some(),
            highest_max: stated_max,
            highest_limit: None,
        }
    }

    pub fn read_every(&mut self, period: Duration) {
        self.own_switch = std::mem::take(&mut self.own_switch).every(period);
    }

    /// cpufreq's readings put right, and whether turbo is off, which is a cap even where no maximum shows it.
    pub fn correct(&mut self, read: ClockState, switches: Switches) -> (ClockState, bool) {
        let is_off = self.is_off(switches);
        let is_at_top = self.top_step.is_some() && read.limit >= self.top_step;
        // acpi-cpufreq lists no step for boost: its top step allows it, and old kernels give that as the maximum too.
        let may_boost = self.is_x86 && is_at_top && !is_off;
        raise(&mut self.highest_max, read.max);
        raise(&mut self.highest_max, read.now.filter(|_| may_boost));
        let max = read.max.and(self.highest_max);
        let limit = if may_boost { max } else { read.limit };
        let limit = if is_off && is_at_top { self.top_step } else { limit };
        let state = ClockState { limit, max, ..read };

        raise(&mut self.highest_limit, limit);
        let was_higher = is_at_top && ClockState { max: self.highest_limit, ..state }.is_limited() == Some(true);
        let max_is_too_low = is_off && !self.states_max && state.is_limited() == Some(false);
        let mut by_percent = switches.percent.zip(max).map(|(percent, max)| share(max, percent));
        if max_is_too_low && by_percent.is_some() {
            raise(&mut by_percent, read.now);
        }
        (ClockState { limit: lowest([limit, by_percent]), ..state }, was_higher || (is_off && !self.states_max))
    }

    fn is_off(&mut self, switches: Switches) -> bool {
        let own = self.own_switch.flag();
        self.own_was_on |= own == Some(true);
        // Some kernels start a policy's own switch at 0 though it boosts.
        let own_is_off = own == Some(false) && (self.own_was_on || switches.boost != Some(true));
        switches.no_turbo || own_is_off || (self.is_x86 && switches.boost == Some(false))
    }
}

fn share(max: Hertz, percent: u8) -> Hertz {
    Hertz((max.0 * f64::from(percent) / 100.0 / P_STATE.0).ceil() * P_STATE.0)
}

fn raise(highest: &mut Option<Hertz>, value: Option<Hertz>) {
    if value > *highest {
        *highest = value;
    }
}
