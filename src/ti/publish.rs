//! The readings that RPMsg and the text feed have in common.

use super::capacity::{Goal, Work};
use super::{Soc, TiCore};
use crate::model::Readings;
use crate::model::quantities::{
    DEVICE_INFO, DEVICE_UTILIZATION, TI_ATTAINABLE_OPERATIONS, TI_DDR_MAX, TI_DELIVERED_OPERATIONS, TI_FRAME_RATE,
    TI_FRAME_RATE_MAX, TI_FRAME_RATE_WANTED, TI_HEADROOM, TI_HEAP, TI_HEAP_USED, TI_INTERRUPT_UTILIZATION,
    TI_PEAK_OPERATIONS, TI_PIXEL_RATE, TI_SOC,
};
use crate::model::units::{Bytes, PerSecond, Present, Ratio};

/// Each core and each hardware accelerator is a device with this one engine.
pub const ENGINE: &str = "core";
pub const DRIVER: &str = "ti";

pub fn soc(out: &mut Readings, soc: &Soc) {
    out.put(&TI_SOC.of([soc.name]), Present);
    out.put(&TI_DDR_MAX.of([]), soc.ddr_max);
}

/// What the core is, its load, and for a DSP whether it is fast enough.
pub fn core(out: &mut Readings, soc: Option<&Soc>, goal: &Goal, work: &Work) {
    let (device, (kind, model)) = (work.core.name(), work.core.kind_and_model(soc));
    out.put(&DEVICE_INFO.of([device, kind, DRIVER, model]), Present);
    out.put(&DEVICE_UTILIZATION.of([device, ENGINE]), work.load);
    if !work.core.is_dsp() {
        return;
    }
    let capacity = goal.assess(soc, work);
    out.put(&TI_HEADROOM.of([device]), capacity.headroom);
    for (quantity, value) in [
        (&TI_FRAME_RATE, capacity.frame_rate),
        (&TI_FRAME_RATE_MAX, capacity.max_rate),
        (&TI_FRAME_RATE_WANTED, goal.wanted_rate),
        (&TI_PEAK_OPERATIONS, capacity.peak),
        (&TI_DELIVERED_OPERATIONS, capacity.delivered),
        (&TI_ATTAINABLE_OPERATIONS, capacity.attainable),
    ] {
        out.put(&quantity.of([device]), value);
    }
}

pub fn interrupts(out: &mut Readings, core: TiCore, shares: Option<[Ratio; 2]>) {
    for (interrupt, share) in ["hardware", "software"].into_iter().zip(shares.into_iter().flatten()) {
        out.put(&TI_INTERRUPT_UTILIZATION.of([core.name(), interrupt]), share);
    }
}

pub fn heap(out: &mut Readings, core: TiCore, name: &str, size: Bytes, free: Bytes) {
    out.put(&TI_HEAP.of([core.name(), name]), size);
    out.put(&TI_HEAP_USED.of([core.name(), name]), Bytes(size.0 - free.0));
}

pub fn hwa(out: &mut Readings, name: &str, load: Ratio, pixels: PerSecond) {
    let kind = if name == "gpu" { "gpu" } else { "vision" };
    out.put(&DEVICE_INFO.of([name, kind, DRIVER, &name.to_ascii_uppercase()]), Present);
    out.put(&DEVICE_UTILIZATION.of([name, ENGINE]), load);
    out.put(&TI_PIXEL_RATE.of([name]), pixels);
}
