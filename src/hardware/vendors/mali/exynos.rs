//! Samsung Exynos. Other makers have a `/sys/kernel/gpu` too, so it counts only where the GPU is known to be a Mali.

use crate::hardware::clock::highest;
use crate::hardware::vendors::soc::{Scaling, SocDevice, parse_percent};
use crate::hardware::{Attribute, ClockState, Host, Node};
use crate::model::ThrottleReason;
use crate::model::units::Hertz;

pub fn is_present(host: &Host) -> bool {
    host.sys("kernel/gpu").text("gpu_model").is_some_and(|model| model.starts_with("Mali"))
}

pub fn adapt(device: &Node, gpu: &mut SocDevice) -> bool {
    let common = device.host().sys("kernel/gpu");
    let load = device.open("utilization").or_else(|| common.open("gpu_busy"));
    let clock = device.open("clock").or_else(|| common.open("gpu_clock"));
    if !load.exists() && !clock.exists() {
        return false;
    }
    let steps: Vec<_> = common.numbers("gpu_freq_table").into_iter().map(hertz).collect();
    gpu.gauge_file(load, parse_percent);
    gpu.scaling(Clocks { clock, limit: common.open("gpu_max_clock"), max: highest(&steps) });
    true
}

/// Older chips count in MHz, newer ones in kHz.
fn hertz(value: u32) -> Hertz {
    Hertz(f64::from(value) * if value < 10_000 { 1e6 } else { 1e3 })
}

struct Clocks {
    clock: Attribute,
    limit: Attribute,
    max: Option<Hertz>,
}

impl Scaling for Clocks {
    fn read(&mut self, _idle: bool) -> (ClockState, Option<ThrottleReason>) {
        (ClockState { now: self.clock.number().map(hertz), limit: self.limit.number().map(hertz), max: self.max }, None)
    }
}
