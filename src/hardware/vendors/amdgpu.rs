//! AMD GPUs. Nearly every file here wakes the GPU and restarts its idle timer.

use std::time::Duration;

use super::drm::Card;
use super::soc::parse_percent;
use crate::hardware::clock::highest;
use crate::hardware::formats::gpu_metrics::{self, GpuMetrics, Throttling};
use crate::hardware::{
    Attribute, Clock, ClockState, Counter, Driver, Engine, Host, Sensor, SleepGuard, SleepState, Source, Sources,
    ThrottleState, Throttles, sources,
};
use crate::model::ThrottleReason::{Power, Thermal};
use crate::model::quantities::{DEVICE_MEMORY, DEVICE_MEMORY_USED, DEVICE_POWER, DEVICE_POWER_LIMIT};
use crate::model::units::{Bytes, Celsius, Hertz, Present, Ratio, Watts};
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver = Driver::new("amdgpu", "AMD GPUs: load, clocks, power, memory and throttling", discover);

const SLOW_PERIOD: Duration = Duration::from_secs(1);
/// Below this load, the GPU is left to suspend.
const IDLE: Ratio = Ratio(0.05);
/// The firmware sets its power bits under light load too, so they count from this load or this share of the limit.
const LOADED: Ratio = Ratio(0.5);
const NEAR_POWER_LIMIT: f64 = 0.9;
/// RDNA 3 and 4 set the hotspot bit even when cold, so it counts only this many degrees from the limit.
const NEAR_HOTSPOT_LIMIT: f64 = 5.0;
const USUAL_HOTSPOT_LIMIT: Celsius = Celsius(110.0);

fn discover(host: &Host) -> Sources {
    sources(Card::gpus(host).iter().filter(|card| card.driver == "amdgpu").map(AmdGpu::new))
}

/// The current and the highest clock in a `pp_dpm_*` file. Real ones are unsorted, and can star no row or several.
pub fn parse_levels(text: &str) -> ClockState {
    let clock = |line: &str| {
        let digits = line.split_once(':')?.1.trim_start().split(['M', 'm']).next()?;
        Some(Hertz(f64::from(digits.parse::<u32>().ok()?) * 1e6))
    };
    let levels: Vec<_> = text.lines().filter_map(clock).collect();
    let mut starred = text.lines().filter(|line| line.contains('*')).filter_map(clock);
    ClockState { now: starred.next().filter(|_| starred.next().is_none()), limit: None, max: highest(&levels) }
}

struct AmdGpu {
    info: Signal<Present>,
    sleep: SleepGuard,
    table: Attribute,
    load: Attribute,
    engine: Engine,
    memory_load: Attribute,
    memory_engine: Engine,
    core: ClockFiles,
    memory_clock: ClockFiles,
    power: (Signal<Watts>, Attribute),
    power_limit: (Signal<Watts>, Attribute),
    /// These two do not wake the GPU.
    memory: [(Signal<Bytes>, Attribute); 2],
    /// Edge, hotspot and memory; only where there is no hwmon chip to give them.
    temperatures: Option<[Sensor; 3]>,
    hotspot_limit: Attribute,
    residencies: [Counter; 2],
    throttles: Throttles,
    reports_throttling: bool,
}

struct ClockFiles {
    signals: Clock,
    measured: Attribute,
    levels: Attribute,
}

impl ClockFiles {
    fn put(&mut self, out: &mut Readings, from_table: Option<Hertz>, limit: Option<Hertz>) {
        let levels = self.levels.text().map(parse_levels).unwrap_or_default();
        let now = self.measured.scaled(1.0).map(Hertz).or(from_table).or(levels.now);
        self.signals.put(out, ClockState { now, limit, max: levels.max });
    }
}

impl AmdGpu {
    fn new(card: &Card) -> Self {
        let (Card { device, id, .. }, chip) = (card, card.hwmon());
        let clock = |name, measured, levels| ClockFiles {
            signals: Clock::new(id, name),
            measured,
            levels: device.open(levels).every(SLOW_PERIOD),
        };
        let sensor = |name| Sensor::new(&format!("amdgpu/{id}/{name}"), name, [id]);
        Self {
            info: card.info("gpu", "AMD", device.text("product_name")),
            sleep: SleepGuard::new(device),
            table: device.open("gpu_metrics"),
            load: device.open("gpu_busy_percent"),
            engine: Engine::new(id, "core"),
            memory_load: device.open("mem_busy_percent").every(SLOW_PERIOD),
            memory_engine: Engine::new(id, "memory"),
            core: clock("core", chip.open("freq1_input"), "pp_dpm_sclk"),
            memory_clock: clock("memory", chip.open("freq2_input").every(SLOW_PERIOD), "pp_dpm_mclk"),
            power: (DEVICE_POWER.of([id]), chip.open("power1_average").or_else(|| chip.open("power1_input"))),
            power_limit: (DEVICE_POWER_LIMIT.of([id]), chip.open("power1_cap").every(SLOW_PERIOD)),
            memory: [(&DEVICE_MEMORY_USED, "mem_info_vram_used"), (&DEVICE_MEMORY, "mem_info_vram_total")]
                .map(|(quantity, file)| (quantity.of([id]), device.open(file).every(SLOW_PERIOD))),
            temperatures: (!chip.open("temp1_input").exists()).then(|| ["edge", "junction", "mem"].map(sensor)),
            hotspot_limit: chip.open("temp2_crit").every(SLOW_PERIOD),
            residencies: [Counter::wrapping_at(1 << 32); 2],
            throttles: Throttles::new(id, &[Thermal, Power]),
            reports_throttling: false,
        }
    }

    fn sample_awake(&mut self, now: Time, out: &mut Readings) {
        let metrics = self.table.bytes().and_then(gpu_metrics::parse).unwrap_or_default();
        let load = self.load.text().and_then(parse_percent).or(metrics.activity);
        let reaches = |share: Ratio| load >= Some(share) || metrics.activity >= Some(share);
        if reaches(IDLE) {
            self.sleep.note_busy(now);
        }
        self.engine.put_utilization(out, now, load);
        self.memory_engine.put_utilization(out, now, self.memory_load.text().and_then(parse_percent));
        self.core.put(out, metrics.clock, metrics.clock_limit);
        self.memory_clock.put(out, None, None);

        let power = self.power.1.scaled(1e-6).map(Watts).or(metrics.power);
        let power_limit = self.power_limit.1.scaled(1e-6).filter(|watts| *watts > 0.0).map(Watts);
        out.put(&self.power.0, power);
        out.put(&self.power_limit.0, power_limit);
        let degrees = [metrics.edge, metrics.hotspot, metrics.memory];
        for (sensor, degrees) in self.temperatures.iter().flatten().zip(degrees) {
            sensor.put(out, degrees.and_then(|degrees| Celsius::sensed(degrees.0)));
        }

        let near_limit = power.zip(power_limit).is_some_and(|(power, limit)| power.0 >= limit.0 * NEAR_POWER_LIMIT);
        let active = self.throttling(&metrics, load.is_none() || reaches(LOADED) || near_limit);
        self.reports_throttling |= active.is_some();
        self.throttles.put_each(out, |reason| active.map(|(power, heat)| if reason == Power { power } else { heat }));
    }

    /// Whether power, and whether heat, holds the GPU back.
    fn throttling(&mut self, metrics: &GpuMetrics, loaded: bool) -> Option<(bool, bool)> {
        match metrics.throttling? {
            Throttling::Now { power, thermal, hotspot } => {
                let limit = self.hotspot_limit.number().and_then(Celsius::from_millidegrees);
                let near = limit.filter(|limit| limit.0 > 0.0).unwrap_or(USUAL_HOTSPOT_LIMIT).0 - NEAR_HOTSPOT_LIMIT;
                Some((power && loaded, thermal || (hotspot && metrics.hotspot >= Some(Celsius(near)))))
            }
            // On an APU these advance for the CPU's sake too.
            Throttling::Residency { power, thermal } => {
                let [powers, thermals] = &mut self.residencies;
                let advanced = |counter: &mut Counter, total: u32| counter.increase(Some(total.into())) > Some(0);
                Some((advanced(powers, power) && loaded, advanced(thermals, thermal) && loaded))
            }
        }
    }
}

impl Source for AmdGpu {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        for (signal, file) in &mut self.memory {
            out.put(signal, file.scaled(1.0).map(Bytes));
        }
        match self.sleep.put(out, now) {
            SleepState::Awake => self.sample_awake(now, out),
            state => {
                self.engine.put_utilization(out, now, (state == SleepState::Asleep).then_some(Ratio(0.0)));
                self.residencies = [Counter::wrapping_at(1 << 32); 2];
                self.throttles.put(
                    out,
                    if self.reports_throttling { ThrottleState::Unthrottled } else { ThrottleState::Unknown },
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Hertz, parse_levels};

    #[test]
    fn only_a_single_star_is_the_current_clock() {
        let clocks = |text| (parse_levels(text).now, parse_levels(text).max);
        assert_eq!(clocks("S: 21Mhz *\n0: 2400Mhz \n1: 500Mhz"), (Some(Hertz(21e6)), Some(Hertz(2.4e9))));
        assert_eq!(clocks("0: 500Mhz *\n1: 500Mhz *"), (None, Some(Hertz(5e8))));
        assert_eq!(clocks("0: 500Mhz"), (None, Some(Hertz(5e8))));
    }
}
