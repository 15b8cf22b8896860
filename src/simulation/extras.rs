//! Readings that play no part in the story, so that the demo fills every panel.

use fastrand::Rng;

use super::phone::GPU;
use super::sensors::PERIOD;
use crate::hardware::Sample;
use crate::hardware::quantities as q;
use crate::units::{Bytes, Joules, Watts};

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
}
