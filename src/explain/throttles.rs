//! Throttles in words: what was held back, how far, and what the sensors said.

use super::{Cause, ThrottleSummary};
use crate::model::{SYSTEM, Span, ThrottleReason, quantities as q};
use crate::report::words;
use crate::timeline::{Join, Program, Throttle, Track};

/// Nearer than this to a trip point, a cap may well be heat.
const NEAR_A_TRIP_CELSIUS: f64 = 5.0;
/// Less than a sample's worth may lie outside the run altogether.
const SHORTEST_SECONDS: f64 = 0.09;
const MOST_SUMMARIES: usize = 16;
const NEARLY_THROUGHOUT: f64 = 0.85;

pub fn is_at_its_highest(clock: f64, max: f64) -> bool {
    clock > 0.985 * max
}

/// `the Cortex-X3`, `the Mali-G715`.
pub fn component_name(join: &Join, component: &str) -> String {
    let cores: Vec<_> = join.cores.values().filter(|core| core.is_part_of(component)).collect();
    let model = join
        .history
        .tracks(&q::DEVICE_INFO)
        .into_iter()
        .find(|([id, .., model], _)| *id == component && !model.is_empty());
    let one_kind = cores.iter().all(|core| !core.name.is_empty() && core.name == cores[0].name);
    match (cores.as_slice(), model) {
        _ if component == SYSTEM => "the system".into(),
        ([core], _) if one_kind && join.cores.values().filter(|other| other.name == core.name).count() == 1 => {
            format!("the {}", core.name)
        }
        ([core, ..], _) if one_kind && join.cores.values().any(|other| other.name != core.name) => {
            format!("the {} cluster", core.name)
        }
        ([_, ..], _) => format!("the CPU ({component})"),
        ([], Some(([.., model], _))) => format!("the {model}"),
        ([], None) if component.starts_with("app:") => "the program".into(),
        ([], None) => format!("the device {component}"),
    }
}

/// Completes "the Cortex-X3 was …".
pub fn held_back(reason: ThrottleReason) -> &'static str {
    match reason {
        ThrottleReason::Thermal => "slowed for heat",
        ThrottleReason::Power => "slowed by its power limit",
        ThrottleReason::Voltage => "slowed for low supply voltage",
        ThrottleReason::Quota => "paused by its CPU quota",
        ThrottleReason::Cap => "capped",
    }
}

/// What the sensors add to a throttle that held during `spans`.
pub fn circumstances(join: &Join, throttle: &Throttle, spans: &[Span]) -> Option<String> {
    let history = join.history;
    let headrooms = history.tracks(&q::TEMPERATURE_HEADROOM);
    let tightest = headrooms
        .iter()
        .filter_map(|(labels, track)| Some((*labels, track.min(spans)?)))
        .min_by(|a, b| a.1.total_cmp(&b.1));
    let near_its_trip = |([sensor, name], headroom): ([&str; 2], f64)| {
        let celsius = history.track(&q::TEMPERATURE, [sensor, name])?.max(spans)?;
        let place = if headroom > 0.5 { format!("{headroom:.0} °C below") } else { "at or past".into() };
        Some(format!("The sensor {name} reached {celsius:.0} °C, {place} its trip point."))
    };
    match (throttle.reason, tightest) {
        (ThrottleReason::Thermal, _) => {
            near_its_trip(tightest.filter(|(_, headroom)| *headroom < 3.0 * NEAR_A_TRIP_CELSIUS)?)
        }
        (ThrottleReason::Cap, Some(tightest)) if tightest.1 < NEAR_A_TRIP_CELSIUS => {
            Some(format!("The driver gave no reason, but it may be heat. {}", near_its_trip(tightest)?))
        }
        (ThrottleReason::Cap, Some(_)) => Some(
            "No sensor was near a trip point, so this looks like the vendor's power policy, not overheating.".into(),
        ),
        (ThrottleReason::Cap, None) => {
            Some("The driver gave no reason, and no trip point could be read to rule out heat.".into())
        }
        (ThrottleReason::Power, _) => {
            let watts = history.track(&q::DEVICE_POWER, [&throttle.component])?.max(spans)?;
            Some(format!("It drew up to {watts:.0} W."))
        }
        (ThrottleReason::Voltage | ThrottleReason::Quota, _) => None,
    }
}

/// The throttles that reached the program, longest first.
pub fn summaries(join: &Join, program: &Program) -> Vec<ThrottleSummary> {
    let Some(run) = program.span() else { return Vec::new() };
    let summary = |throttle: &Throttle| {
        let (seconds, share) = (throttle.seconds_within(run), throttle.share_of(&[run]));
        let name = words::capitalized(&component_name(join, &throttle.component));
        let clock = match clock_while(join, throttle, run) {
            Some((clock, max)) if is_at_its_highest(clock, max) => {
                ", by the driver's word, though its clock stayed at its highest".into()
            }
            Some((clock, max)) => format!(", at {} of its {}", words::frequency(clock), words::frequency(max)),
            None => String::new(),
        };
        let length =
            if share >= 0.1 { format!("{} of the run", words::percent(share)) } else { words::duration(seconds) };
        let mut fact = format!("{name} was {} for {length}{clock}.", held_back(throttle.reason));
        let [frame_seconds, other_frame_seconds] = frames_during_and_outside(program, throttle);
        if let (Some(during), Some(outside)) = (frame_seconds, other_frame_seconds) {
            fact +=
                &format!(" Frames took {} then, and {} otherwise.", words::duration(during), words::duration(outside));
        }
        ThrottleSummary {
            reason: throttle.reason.name(),
            component: throttle.component.to_string(),
            seconds,
            share,
            frame_seconds,
            other_frame_seconds,
            throughout: share >= NEARLY_THROUGHOUT,
            evidence: [fact].into_iter().chain(circumstances(join, throttle, &[run])).collect(),
            advice: Cause::Throttle(throttle.reason).advice(),
        }
    };
    let felt = join.history.throttles().filter(|throttle| {
        throttle.seconds_within(run) >= SHORTEST_SECONDS.min(run.seconds() / 2.0).max(1e-9)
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
    sums.map(|(seconds, count)| (count >= 2.0).then(|| seconds / count))
}

/// The component's mean clock while it was throttled, and its highest possible clock.
fn clock_while(join: &Join, throttle: &Throttle, run: Span) -> Option<(f64, f64)> {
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
    Some((clock.mean(&spans)?, max))
}
