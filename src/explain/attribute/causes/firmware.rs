//! A core's clock fell with no throttle seen. An x86 processor's firmware lowers it without telling the kernel, so the
//! governor is blamed only for what it would have done.

use std::time::Duration;

use super::cores::UsedCore;
use crate::explain::attribute::Comparison;
use crate::explain::attribute::suspect::Suspect;
use crate::explain::{Cause, ClockFall, Evidence, SensorPeak, Shift, hardware};
use crate::model::units::{Celsius, Watts};
use crate::model::{Slows, Span, ThrottleReason, quantities as q};
use crate::timeline::Track;

/// From this load, every governor that follows the load asks for the highest clock.
const BUSY: f64 = 0.8;
/// Of its load. A core that lost more may only look slower: an idle one gives a stand-in for its clock.
const LOAD_KEPT: f64 = 0.8;
/// A change of governor this near the onset may have caused it; its file is read once a second.
const NEAR_THE_ONSET: Duration = Duration::from_secs(2);
/// A clock or a power that a limit holds is within this share of it. Far above, the limit is not enforced.
const NEAR_A_LIMIT: f64 = 0.1;
const AT_A_TRIP: Celsius = Celsius(3.0);
/// AMD's driver gives no trip. Most of its processors hold 95 °C.
const AMD_HOT: Celsius = Celsius(94.0);
/// Of the time after the change. A mean would be pulled off a limit by the sample that spans the onset.
const MOSTLY: f64 = 0.5;

/// `None` leaves it to the governor.
pub fn find(comparison: &Comparison, used: &UsedCore, policy: &str, fall: &ClockFall) -> Option<Suspect> {
    let limit = used.core.limit?;
    let package = if used.core.package.is_empty() { policy } else { used.core.package };
    let throttled = |reason, id| {
        let (component, fall) = (hardware::component(comparison.join, id), Some(fall.clone()));
        Suspect::new(Cause::Throttle(reason), id, Evidence::Throttled { component, reason, fall, at_seconds: None })
    };
    // A measured clock can stay too far below a new limit to count as throttled, sample by sample.
    if comparison.fall(limit, NEAR_A_LIMIT).is_some_and(|limit| is_near(fall.hertz.after, limit.after)) {
        return Some(throttled(ThrottleReason::Cap, policy));
    }
    let governors = governors_at_onset(comparison, policy);
    if governors.len() > 1 {
        return None;
    }
    if let Some(heat) = at_a_trip(comparison, package) {
        return Some(throttled(ThrottleReason::Thermal, package).and([heat]));
    }
    if let Some(power) = at_a_power_limit(comparison, package) {
        return Some(throttled(ThrottleReason::Power, package).and([power]));
    }

    let (governor, slows) = governors.into_iter().next()?;
    let load = load(comparison, used);
    let busy = load.map(|load| load.after).filter(|load| *load >= BUSY);
    let fell = Evidence::ClockFell { component: hardware::component(comparison.join, policy), fall: fall.clone() };
    let load = match slows {
        Slows::Never if busy.is_none() && load.is_some_and(|load| load.factor() < LOAD_KEPT) => {
            return Some(Suspect::new(Cause::Unexplained, policy, fell));
        }
        Slows::Never => None,
        Slows::WhenIdle => Some(busy?),
        Slows::AtAnyLoad => return None,
    };
    let history = comparison.join.history;
    let power_is_unread = history.tracks(&q::CPU_ENERGY).is_empty() && !history.tracks(&q::CPU_POWER_LIMIT).is_empty();
    let heat = sensors(comparison, package).find_map(|(_, track)| comparison.mean(track));
    Some(
        Suspect::new(Cause::Firmware, policy, fell)
            .and([Evidence::FullSpeedAsked { governor: governor.into(), load }])
            .and(heat.map(|celsius| Evidence::Temperature { celsius }))
            .and(power_is_unread.then_some(Evidence::CpuPowerUnread)),
    )
}

fn is_near(value: f64, limit: f64) -> bool {
    (value / limit - 1.0).abs() <= NEAR_A_LIMIT
}

fn mostly(track: &Track, spans: &[Span], holds: impl Fn(f64) -> bool) -> bool {
    let steps = || spans.iter().flat_map(|&span| track.steps(span));
    let seconds = |(span, _): (Span, f64)| span.seconds();
    steps().filter(|(_, value)| holds(*value)).map(seconds).sum::<f64>() > MOSTLY * steps().map(seconds).sum::<f64>()
}

/// One, unless the governor or its preference changed.
fn governors_at_onset<'a>(comparison: &Comparison<'a>, policy: &str) -> Vec<(&'a str, Slows)> {
    let Some(slow) = comparison.after.spans.first() else { return Vec::new() };
    let around = [Span::new(slow.start - NEAR_THE_ONSET, slow.start + NEAR_THE_ONSET)];
    let all = comparison.join.history.tracks(&q::CPU_GOVERNOR).into_iter();
    all.filter(|([own, ..], track)| *own == policy && track.mean(&around).is_some())
        .map(|([_, governor, _, slows], _)| (governor, Slows::from_name(slows).unwrap_or(Slows::AtAnyLoad)))
        .collect()
}

/// The core's, or that of the program's busiest thread, which takes its load along from core to core.
fn load(comparison: &Comparison, used: &UsedCore) -> Option<Shift> {
    let of_thread = comparison.of(|side| side.threads.busiest.values().map(|(_, cpu)| *cpu).fold(0.0, f64::max));
    let of_core = used.core.busy.and_then(|track| comparison.mean(track));
    let known = of_core.into_iter().chain((of_thread.after > 0.0).then_some(of_thread));
    known.max_by(|a, b| a.after.total_cmp(&b.after)).map(|load| Shift { after: load.after.min(1.0), ..load })
}

/// Those on the package. AMD's does not say which package it is on.
fn sensors<'a>(comparison: &Comparison<'a>, package: &str) -> impl Iterator<Item = ([&'a str; 2], &'a Track)> {
    let history = comparison.join.history;
    history.tracks(&q::TEMPERATURE).into_iter().filter(move |([sensor, name], _)| {
        *name == "Tctl" || history.track(&q::SENSOR_COMPONENT, [sensor, package]).is_some()
    })
}

fn at_a_trip(comparison: &Comparison, package: &str) -> Option<Evidence> {
    let spans = &comparison.after.spans;
    sensors(comparison, package).find_map(|(labels @ [_, name], track)| {
        let Some(headroom) = comparison.join.history.track(&q::TEMPERATURE_HEADROOM, labels) else {
            let is_hot = mostly(track, spans, |celsius| celsius >= AMD_HOT.0);
            return comparison.mean(track).filter(|_| is_hot).map(|celsius| Evidence::Temperature { celsius });
        };
        let peak = SensorPeak {
            name: name.into(),
            temperature: Celsius(track.max(spans)?),
            headroom: Celsius(headroom.min(spans)?),
        };
        mostly(headroom, spans, |degrees| degrees <= AT_A_TRIP.0).then_some(Evidence::NearTrip(peak))
    })
}

/// Of the package or of the whole platform. A zone's limits can be under two ids, of which one has the energy.
fn at_a_power_limit(comparison: &Comparison, package: &str) -> Option<Evidence> {
    let (history, spans) = (comparison.join.history, &comparison.after.spans);
    let powers = history.tracks(&q::CPU_ENERGY);
    let limits = history.tracks(&q::CPU_POWER_LIMIT).into_iter();
    let mut own = limits.filter(|([_, name, _], _)| *name == "psys" || name.replace('-', "") == package);
    own.find_map(|([_, name, _], limit)| {
        let (_, power) = powers.iter().find(|([_, own], _)| *own == name)?;
        let limit = limit.min(spans)?;
        mostly(power, spans, |watts| is_near(watts, limit)).then_some(Evidence::AtPowerLimit(Watts(limit)))
    })
}
