use std::time::Duration;

use proptest::prelude::{prop_assert, prop_assert_eq, proptest};

use super::Current;
use crate::model::quantities::{CPU_BUSY, CPU_FREQUENCY, THROTTLED, THROTTLED_TIME};
use crate::model::{Key, Readings, Sample, Time};

fn at(milliseconds: u64) -> Time {
    Time(1_000_000_000 + milliseconds * 1_000_000)
}

fn sample(source: &str, milliseconds: u64, values: &[(&Key, f64)]) -> Sample {
    let mut readings = Readings::default();
    values.iter().for_each(|(key, value)| readings.put_number(key, *value));
    let (took, valid_for) = (Duration::ZERO, Duration::from_secs(1));
    Sample { source: source.into(), at: at(milliseconds), took, valid_for, success: true, readings }
}

fn totals(current: &Current, milliseconds: u64) -> (f64, f64) {
    current.throttle_totals(at(milliseconds)).map(|(_, totals)| (totals.seconds, totals.episodes)).next().unwrap()
}

#[test]
fn a_level_goes_when_it_is_left_out_or_stale() {
    let (mut current, clock) = (Current::default(), CPU_FREQUENCY.of(["0"]));
    current.apply(&sample("cpu", 0, &[(clock.key(), 1e9)]));
    assert_eq!(current.value(clock.key(), at(900)), Some(1e9));
    assert_eq!(current.value(clock.key(), at(1100)), None);
    assert!(!current.sources().next().unwrap().is_healthy(at(1100)));
    current.apply(&sample("cpu", 100, &[]));
    assert_eq!(current.value(clock.key(), at(100)), None);
}

#[test]
fn the_first_source_owns_a_signal_until_it_stops_reporting() {
    let (mut current, clock) = (Current::default(), CPU_FREQUENCY.of(["0"]));
    current.apply(&sample("first", 0, &[(clock.key(), 1.0)]));
    current.apply(&sample("second", 10, &[(clock.key(), 2.0)]));
    assert_eq!(current.values(&CPU_FREQUENCY.definition, at(10)).collect::<Vec<_>>(), [(clock.key(), 1.0)]);
    current.apply(&Sample::stale_marker("first".into(), at(20)));
    current.apply(&sample("second", 30, &[(clock.key(), 2.0)]));
    assert_eq!(current.value(clock.key(), at(30)), Some(2.0));
    current.apply(&sample("second", 700_000, &[(clock.key(), 3.0)]));
    assert_eq!((current.value(clock.key(), at(700_000)), current.sources.len()), (Some(3.0), 1));
}

#[test]
fn a_total_outlives_a_short_absence_only() {
    let (mut current, busy) = (Current::default(), CPU_BUSY.of(["0"]));
    for (milliseconds, values) in [(0, &[(busy.key(), 2.0)][..]), (100, &[]), (200, &[(busy.key(), 1.0)])] {
        current.apply(&sample("cpu", milliseconds, values));
    }
    assert_eq!(current.value(busy.key(), at(200)), Some(3.0));
    current.apply(&sample("cpu", 700_000, &[]));
    assert!(current.series.is_empty());
}

#[test]
fn a_drivers_own_throttle_time_is_not_counted_twice() {
    let labels = ["0000:3b:00.0", "power"];
    let (mut current, state, time) = (Current::default(), THROTTLED.of(labels), THROTTLED_TIME.of(labels));
    current.apply(&sample("nvml", 0, &[(state.key(), 0.0), (time.key(), 0.0)]));
    assert_eq!(totals(&current, 0), (0.0, 0.0));
    current.apply(&sample("nvml", 100, &[(state.key(), 1.0), (time.key(), 0.04)]));
    assert_eq!(totals(&current, 100), (0.04, 1.0));
}

#[test]
fn a_failed_read_does_not_split_an_episode() {
    let (mut current, state) = (Current::default(), THROTTLED.of(["policy0", "cap"]));
    for (milliseconds, values) in [(0, &[(state.key(), 1.0)][..]), (100, &[]), (200, &[(state.key(), 1.0)])] {
        current.apply(&sample("cpu", milliseconds, values));
    }
    assert_eq!(totals(&current, 200).1, 1.0);
}

proptest! {
    #[test]
    fn a_throttles_length_is_right_to_one_period(start in 1..1000u64, length in 100..900u64) {
        let (mut current, state) = (Current::default(), THROTTLED.of(["policy0", "cap"]));
        for now in (0..=2000).step_by(100) {
            current.apply(&sample("cpu", now, &[(state.key(), f64::from((start..start + length).contains(&now)))]));
        }
        let (seconds, episodes) = totals(&current, 2000);
        prop_assert!((seconds - length as f64 / 1e3).abs() <= 0.1);
        prop_assert_eq!(episodes, 1.0);
    }
}
