//! What the sampler would read from the simulated phone.

use std::time::Duration;

use fastrand::Rng;

use super::phone::{APP, CLUSTERS, Conditions, GPU, GPU_MAX_HERTZ, GPU_MODEL, PRIME, PhoneClock, cluster_of};
use crate::model::ThrottleReason::{self, Quota, Thermal, Voltage};
use crate::model::units::{Celsius, Count, Hertz, Present, Ratio, Seconds, Watts};
use crate::model::{Readings, SYSTEM, Sample, ThreadUsage, Time, quantities as q, quota_component};
use crate::timeline::SIMULATION;

pub const PERIOD: Duration = Duration::from_millis(100);
const TRIP_CELSIUS: f64 = 85.0;

/// Seconds of each kind of work.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkDone {
    pub own_cpus: [f64; 8],
    pub run_queue: f64,
    pub rival_cpu: f64,
    pub own_gpu: f64,
    pub rival_gpu: f64,
    pub over_quota: f64,
}

impl WorkDone {
    pub fn add(&mut self, other: &Self, share: f64) {
        self.own_cpus.iter_mut().zip(other.own_cpus).for_each(|(own, other)| *own += other * share);
        self.run_queue += other.run_queue * share;
        self.rival_cpu += other.rival_cpu * share;
        self.own_gpu += other.own_gpu * share;
        self.rival_gpu += other.rival_gpu * share;
        self.over_quota += other.over_quota * share;
    }

    pub fn threads(&self, at: Time) -> ThreadUsage {
        let on_cpus = (0..).zip(self.own_cpus).filter(|(_, seconds)| *seconds > 0.0);
        ThreadUsage {
            since: at - PERIOD,
            at,
            process_cpu: Duration::from_secs_f64(self.own_cpus.iter().sum()),
            run_queue: Duration::from_secs_f64(self.run_queue),
            on_cpus: on_cpus.map(|(cpu, seconds)| (cpu, Duration::from_secs_f64(seconds))).collect(),
            busiest: Vec::new(),
        }
    }
}

pub struct PhoneSensors {
    celsius: f64,
    warm: bool,
}

impl PhoneSensors {
    pub fn new(warm: bool) -> Self {
        Self { celsius: 41.0, warm }
    }

    /// `activity` is that of the period that ends `at`.
    pub fn read(&mut self, at: Time, conditions: &Conditions, activity: &WorkDone, random: &mut Rng) -> Sample {
        let period = PERIOD.as_secs_f64();
        let mut out = Readings::default();
        for (number, own) in (0..).zip(activity.own_cpus) {
            let (cluster, clock) = (&CLUSTERS[cluster_of(number)], conditions.clusters[cluster_of(number)]);
            let in_use = conditions.placement.iter().any(|cpu| cluster.cpus.contains(cpu)) || clock.throttle.is_some();
            let share = if in_use { reading(clock, random) } else { 0.3 + 0.3 * random.f64() };
            let rivals = if conditions.placement.contains(&number) { activity.rival_cpu / 4.0 } else { 0.0 };
            let cpu = number.to_string();
            out.put(&q::CPU_INFO.of([&cpu, cluster.policy, cluster.core]), Present);
            out.put(&q::CPU_CAPACITY.of([&cpu]), Ratio(cluster.capacity));
            out.put(&q::CPU_FREQUENCY.of([&cpu]), Hertz(share * cluster.max_hertz));
            out.put(&q::CPU_FREQUENCY_LIMIT.of([&cpu]), Hertz(limit(clock) * cluster.max_hertz));
            out.put(&q::CPU_FREQUENCY_MAX.of([&cpu]), Hertz(cluster.max_hertz));
            out.put(&q::CPU_CYCLES.of([&cpu]), Count(share * cluster.max_hertz * period));
            out.put(&q::CPU_BUSY.of([&cpu]), Seconds((own + rivals + 0.05 * period * random.f64()).min(period)));
        }
        let mut throttles = |component: &str, state: Option<ThrottleReason>, reasons: &[ThrottleReason]| {
            reasons
                .iter()
                .for_each(|&reason| out.put(&q::THROTTLED.of([component, reason.name()]), state == Some(reason)));
        };
        let own_reasons = [Thermal, ThrottleReason::Power, ThrottleReason::Cap];
        CLUSTERS
            .iter()
            .zip(conditions.clusters)
            .for_each(|(cluster, clock)| throttles(cluster.policy, clock.throttle, &own_reasons));
        throttles(GPU, conditions.gpu.throttle, &own_reasons);
        throttles(SYSTEM, conditions.clusters[PRIME].throttle, &[Voltage]);
        throttles(&quota_component(APP), (activity.over_quota > 0.0).then_some(Quota), &[Quota]);

        let load = ((activity.own_gpu + activity.rival_gpu) / period).min(1.0);
        out.put(&q::DEVICE_INFO.of([GPU, "gpu", "mali", GPU_MODEL]), Present);
        out.put(&q::DEVICE_UTILIZATION.of([GPU, "core"]), Ratio(load));
        out.put(&q::DEVICE_BUSY.of([GPU, "core"]), Seconds(load * period));
        out.put(&q::DEVICE_FREQUENCY.of([GPU, "core"]), Hertz(reading(conditions.gpu, random) * GPU_MAX_HERTZ));
        out.put(&q::DEVICE_FREQUENCY_LIMIT.of([GPU, "core"]), Hertz(limit(conditions.gpu) * GPU_MAX_HERTZ));
        out.put(&q::DEVICE_FREQUENCY_MAX.of([GPU, "core"]), Hertz(GPU_MAX_HERTZ));
        out.put(&q::DEVICE_POWER.of([GPU]), Watts(0.2 + 6.0 * load * conditions.gpu.share.powi(2)));

        let is_hot = [conditions.clusters[PRIME], conditions.gpu].iter().any(|clock| clock.throttle == Some(Thermal));
        let settles_at = if self.warm { 82.0 } else { 38.0 + 24.0 * conditions.clusters[PRIME].share };
        self.celsius =
            if is_hot { TRIP_CELSIUS + random.f64() } else { self.celsius + (settles_at - self.celsius) / 50.0 };
        for (sensor, name, warmth) in
            [("thermal_zone0", "cpu-big", 1.0), ("thermal_zone1", "gpu", 0.8), ("thermal_zone2", "battery", 0.25)]
        {
            let celsius = ((30.0 + (self.celsius - 30.0) * warmth + 0.3 * random.f64()) * 10.0).round() / 10.0;
            out.put(&q::TEMPERATURE.of([sensor, name]), Celsius(celsius));
            out.put(&q::TEMPERATURE_HEADROOM.of([sensor, name]), Celsius(TRIP_CELSIUS - celsius));
        }
        Sample {
            source: SIMULATION.into(),
            at,
            took: Duration::ZERO,
            valid_for: 20 * PERIOD,
            success: true,
            readings: out,
        }
    }
}

/// Now and then a sample catches a free clock a step down.
fn reading(clock: PhoneClock, random: &mut Rng) -> f64 {
    if clock.throttle.is_none() && random.u8(..10) == 0 { clock.share * 0.95 } else { clock.share }
}

fn limit(clock: PhoneClock) -> f64 {
    if clock.throttle.is_some() { clock.share } else { 1.0 }
}
