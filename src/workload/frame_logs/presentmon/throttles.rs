//! Why the GPU's clock was down, for a log with no flags that say so.

use crate::model::ThrottleReason;
use crate::model::statistics::quantile;
use crate::model::units::Celsius;
use crate::workload::frame_logs::sensors::Sensors;

/// GeForce cards begin to lower their clocks here, and others later.
const HOT: Celsius = Celsius(83.0);
/// Boost clocks wander by less.
const LOWERED: f64 = 0.95;
/// A power limit is held to within this.
const AT_THE_LIMIT: f64 = 0.95;
/// With less load, the governor lowers the clock. A frame that just misses its vsync leaves half.
const IN_USE: f64 = 0.5;
/// The quantiles that count as the log's highest clock and power: single readings overshoot.
const HIGHEST_CLOCK: f64 = 0.98;
const HIGHEST_POWER: f64 = 0.9;

/// Sets `gpu_throttle`, and then gives what the user should know.
pub fn infer(log: &mut [Sensors]) -> Option<String> {
    // Flags that are never set may be ones that the driver lacks.
    if log.iter().any(|sensors| sensors.gpu_throttle.is_some()) {
        return None;
    }
    let is_in_use = |sensors: &Sensors| sensors.gpu_load.is_none_or(|load| load.0 >= IN_USE);
    let highest = |value: fn(&Sensors) -> Option<f64>, share| {
        let values: Vec<f64> = log.iter().filter(|sensors| is_in_use(sensors)).filter_map(value).collect();
        (!values.is_empty()).then(|| quantile(values, share))
    };
    let clock = highest(|sensors| Some(sensors.gpu_clock?.0), HIGHEST_CLOCK)?;
    let power = highest(|sensors| Some(sensors.gpu_power?.0), HIGHEST_POWER);
    let is_held_back =
        |sensors: &Sensors| is_in_use(sensors) && sensors.gpu_clock.is_some_and(|now| now.0 < LOWERED * clock);
    for sensors in log.iter_mut().filter(|sensors| is_held_back(sensors)) {
        let limit = sensors.gpu_power_limit.map(|limit| limit.0);
        let draws =
            |limit: Option<f64>| sensors.gpu_power.zip(limit).is_some_and(|(now, most)| now.0 >= AT_THE_LIMIT * most);
        sensors.gpu_throttle = if sensors.gpu_temperature >= Some(HOT) && !draws(limit) {
            Some(ThrottleReason::Thermal)
        } else {
            // Any other reason for a lower clock would lower the power too.
            draws(limit.or(power)).then_some(ThrottleReason::Power)
        };
    }
    log.iter().any(|sensors| sensors.gpu_throttle.is_some()).then(|| {
        format!(
            "The log has no throttle flags for the GPU: a lowered clock is put down to heat at {} °C or more, \
             and to the power limit where the power stayed at that limit, or at the log's highest.",
            HOT.0
        )
    })
}
