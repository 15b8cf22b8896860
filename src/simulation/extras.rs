//! Readings that play no part in the story, so that the demo fills every panel.

use fastrand::Rng;

use super::phone::GPU;
use super::sensors::PERIOD;
use crate::model::units::{Bytes, Count, Joules, PerSecond, Ratio, Seconds, Watts};
use crate::model::{Readings, Sample, quantities as q};
use crate::ti::capacity::{Goal, Model, NodeWork, Placement, Work};
use crate::ti::{Soc, TiCore, publish};

/// Power drawn by a core that is busy at 3 GHz; it falls with the square of the clock.
const CORE_WATTS: f64 = 2.4;

pub fn add_extras(sample: &mut Sample, random: &mut Rng) {
    let out = &mut sample.readings;
    let of = |quantity| out.as_slice().iter().filter(move |reading| reading.key.definition() == quantity);
    let cores = of(&q::CPU_BUSY.definition).zip(of(&q::CPU_FREQUENCY.definition));
    let joules: f64 = cores.map(|(busy, clock)| busy.value * CORE_WATTS * (clock.value / 3e9).powi(2)).sum();
    out.put(&q::CPU_ENERGY.of(["soc", "cores"]), Joules(joules + 0.3 * PERIOD.as_secs_f64()));
    out.put(&q::DEVICE_POWER_LIMIT.of([GPU]), Watts(6.5));
    out.put(&q::DEVICE_MEMORY.of([GPU]), Bytes(4e9));
    out.put(&q::DEVICE_MEMORY_USED.of([GPU]), Bytes(610e6 + 20e6 * random.f64()));
    add_jacinto(out, random);
    add_gpu_health(out, random);
}

/// Of a server's GPU that is well, and that the story's program does not use.
fn add_gpu_health(out: &mut Readings, random: &mut Rng) {
    let id = "0000:3b:00.0";
    out.put(&q::DEVICE_UP.of([id]), true);
    out.put(&q::DEVICE_RESET_REQUIRED.of([id]), false);
    out.put(&q::DEVICE_XID_ERRORS.of([id, "13"]), Count(0.0));
    for (kind, count) in [("correctable", 1.0), ("uncorrectable", 0.0)] {
        out.put(&q::DEVICE_ECC_ERRORS.of([id, kind]), Count(12.0 * count));
        out.put(&q::DEVICE_REMAPPED_ROWS.of([id, kind]), Count(count));
    }
    out.put(&q::DEVICE_PCIE_REPLAYS.of([id]), Count(0.0));
    out.put(&q::DEVICE_PCIE_WIDTH.of([id]), Count(16.0));
    out.put(&q::DEVICE_PCIE_WIDTH_MAX.of([id]), Count(16.0));
    out.put(&q::DEVICE_PCIE_GENERATION.of([id]), Count(5.0));
    let mut about = |value: f64| value * (0.97 + 0.06 * random.f64());
    for (unit, share) in [("sm", 0.9), ("occupancy", 0.4), ("tensor", 0.15), ("dram", 0.75)] {
        out.put(&q::DEVICE_ACTIVITY.of([id, unit]), Ratio(about(share)));
    }
    for (link, direction, rate) in [("pcie", "receive", 3e9), ("nvlink", "transmit", 4e10)] {
        out.put(&q::DEVICE_LINK_BYTES.of([id, link, direction]), Bytes(about(rate) * PERIOD.as_secs_f64()));
    }
}

/// A TDA4AL that runs one model at 60 frames a second. No phone has one; its headroom is worked out as a real one's is.
fn add_jacinto(out: &mut Readings, random: &mut Rng) {
    let mut about = |value: f64| value * (0.99 + 0.02 * random.f64());
    let (soc, core, rate) = (Soc::from_name("J721S2"), TiCore::FIRST_C7X, Some(PerSecond(60.0)));
    let goal = Goal {
        models: vec![Model { place: Placement::Core(core), gmacs: 20.0 }],
        wanted_rate: rate,
        ..Goal::default()
    };
    let mean = Seconds(about(0.0117));
    let nodes = vec![NodeWork { name: "tidl_node", mean, rate }];
    soc.inspect(|soc| publish::soc(out, soc));
    publish::core(out, soc, &goal, &Work { core, load: Some(Ratio(about(0.71))), nodes, frame_rate: rate });
    out.put(&q::TI_NODE_MEAN.of(["graph", "tidl_node", core.name()]), mean);
    out.put(&q::TI_DDR_RATE.of(["read"]), PerSecond(about(4.2e9)));
    out.put(&q::TI_DDR_RATE.of(["write"]), PerSecond(about(2.0e9)));
}
