//! The throttles that reached a program, and what the sensors said of them.

use super::{Evidence, SensorPeak, ThrottleSummary, ThrottledClock, hardware};
use crate::model::units::{Celsius, Hertz, Watts};
use crate::model::{SYSTEM, Span, ThrottleReason, quantities as q};
use crate::timeline::{Join, Program, Throttle, Track};

/// Nearer than this to a trip point, a cap may well be heat.
const NEAR_A_TRIP: Celsius = Celsius(5.0);
/// A sensor with more headroom is not the one that tripped.
const FAR_FROM_A_TRIP: Celsius = Celsius(15.0);
/// Less than a sample's worth may lie outside the run altogether.
const SHORTEST_SECONDS: f64 = 0.09;
/// A large machine has a throttle for each core, and they all say the same.
const MOST_SUMMARIES: usize = 16;
/// What is left of the run is then mostly its start-up.
const NEARLY_THROUGHOUT: f64 = 0.85;
/// A single frame may be the warm-up.
const FEWEST_FRAMES: f64 = 2.0;

/// What the sensors add to a throttle that held during `spans`.
pub fn sensors(join: &Join, throttle: &Throttle, spans: &[Span]) -> Option<Evidence> {
    let history = join.history;
    let headrooms = history.tracks(&q::TEMPERATURE_HEADROOM).into_iter();
    let tightest = headrooms
        .filter_map(|(labels, track)| Some((labels, Celsius(track.min(spans)?))))
        .min_by(|a, b| a.1.0.total_cmp(&b.1.0));
    let peak = |([sensor, name], headroom): ([&str; 2], Celsius)| {
        let temperature = Celsius(history.track(&q::TEMPERATURE, [sensor, name])?.max(spans)?);
        Some(SensorPeak { name: name.into(), temperature, headroom })
    };
    match (throttle.reason, tightest) {
        (ThrottleReason::Thermal, Some(sensor)) if sensor.1 < FAR_FROM_A_TRIP => peak(sensor).map(Evidence::NearTrip),
        (ThrottleReason::Cap, Some(sensor)) if sensor.1 < NEAR_A_TRIP => peak(sensor).map(Evidence::CapNearTrip),
        (ThrottleReason::Cap, Some(_)) => Some(Evidence::CapFarFromTrips),
        (ThrottleReason::Cap, None) => Some(Evidence::CapWithTripsUnread),
        (ThrottleReason::Power, _) => {
            Some(Evidence::PeakPower(Watts(history.track(&q::DEVICE_POWER, [&throttle.component])?.max(spans)?)))
        }
        (ThrottleReason::Thermal | ThrottleReason::Voltage | ThrottleReason::Quota, _) => None,
    }
}

/// Longest first.
pub fn summaries(join: &Join, program: &Program) -> Vec<ThrottleSummary> {
    let Some(run) = program.span() else { return Vec::new() };
    let summary = |throttle: &Throttle| {
        let share = throttle.share_of(&[run]);
        let [frame_seconds, other_frame_seconds] = frames_during_and_outside(program, throttle);
        ThrottleSummary {
            reason: throttle.reason,
            component: throttle.component.to_string(),
            seconds: throttle.seconds_within(run),
            share,
            frame_seconds,
            other_frame_seconds,
            throughout: share >= NEARLY_THROUGHOUT,
            name: hardware::component(join, &throttle.component),
            clock: clock_while(join, throttle, run),
            sensors: sensors(join, throttle, &[run]),
        }
    };
    let felt = join.history.throttles().filter(|throttle| {
        throttle.seconds_within(run) >= SHORTEST_SECONDS.min(run.seconds() / 2.0).max(f64::EPSILON)
            && join.reaches(throttle, program, run)
    });
    let mut felt: Vec<&Throttle> = felt.collect();
    felt.sort_by_cached_key(|throttle| std::cmp::Reverse((throttle.seconds_within(run) * 1e3) as u64));
    felt.into_iter().take(MOST_SUMMARIES).map(summary).collect()
}

/// The mean of the frames that lay mostly within the throttle's episodes, and of the rest.
fn frames_during_and_outside(program: &Program, throttle: &Throttle) -> [Option<f64>; 2] {
    let mut sums = [(0.0, 0.0); 2];
    for frame in program.frames() {
        let (seconds, count) =
            &mut sums[usize::from(throttle.seconds_within(frame.span) <= frame.span.seconds() / 2.0)];
        *seconds += frame.duration() * f64::from(frame.count);
        *count += f64::from(frame.count);
    }
    sums.map(|(seconds, count)| (count >= FEWEST_FRAMES).then(|| seconds / count))
}

fn clock_while(join: &Join, throttle: &Throttle, run: Span) -> Option<ThrottledClock> {
    let component = &*throttle.component;
    let (clock, max): (&Track, f64) =
        match join.cores.values().find(|core| component != SYSTEM && core.is_part_of(component)) {
            Some(core) => (core.frequency?, core.max_frequency?),
            None => {
                let track = |quantity| join.history.track(quantity, [component, "core"]);
                (track(&q::DEVICE_FREQUENCY)?, track(&q::DEVICE_FREQUENCY_MAX)?.latest()?)
            }
        };
    let spans: Vec<Span> =
        throttle.episodes.iter().map(|each| Span::new(each.start.max(run.start), each.end.min(run.end))).collect();
    let mean = clock.mean(&spans)?;
    let lowered = ThrottledClock::Lowered { mean: Hertz(mean), max: Hertz(max) };
    Some(if hardware::is_at_its_highest(mean, max) { ThrottledClock::AtItsHighest } else { lowered })
}
