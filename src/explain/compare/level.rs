//! A run's usual value of something, and whether another run's differs by more than noise.

use serde::Serialize;

use crate::model::statistics::jitter;

/// A run is measured in this many stretches.
const STRETCHES: usize = 16;
/// One in this many is left out at each extreme: warm-up, a lone hitch, a passing neighbour.
const TRIMMED: usize = 8;
/// Two runs differ as much as two stretches of one run do, however many frames they have.
const JITTERS: f64 = 2.0;
/// For what jitter does not see, such as a kernel that runs in few of the stretches.
const STANDARD_ERRORS: f64 = 2.0;
/// Fewer values say nothing of their noise, which is then taken to be this share.
const FEWEST_FOR_NOISE: usize = 4;
const UNKNOWN_NOISE: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    pub seconds: f64,
    pub noise: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Slower,
    Faster,
    Same,
    New,
    Gone,
}

/// Serialized, it is part of the JSON contract.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    pub change: Change,
    pub before_seconds: Option<f64>,
    pub after_seconds: Option<f64>,
    /// A difference of less is no change, whatever the threshold.
    pub noise_seconds: f64,
}

pub fn stretches<T>(items: &[T]) -> impl Iterator<Item = &[T]> {
    let count = STRETCHES.min(items.len());
    (0..count).map(move |index| &items[items.len() * index / count..items.len() * (index + 1) / count])
}

/// Without the highest and the lowest.
pub fn trimmed<T>(mut items: Vec<T>, value: impl Fn(&T) -> f64) -> Vec<T> {
    items.sort_by(|a, b| value(a).total_cmp(&value(b)));
    let each_end = if items.len() < FEWEST_FOR_NOISE { 0 } else { items.len().div_ceil(TRIMMED) };
    items.truncate(items.len() - each_end);
    items.split_off(each_end)
}

impl Level {
    /// Of a value for each stretch, in order.
    pub fn of(values: &[f64]) -> Option<Self> {
        let kept = Some(trimmed(values.to_vec(), |value| *value)).filter(|kept| !kept.is_empty())?;
        let count = kept.len() as f64;
        let seconds = kept.iter().sum::<f64>() / count;
        let error = kept.iter().map(|value| (value - seconds).powi(2)).sum::<f64>().sqrt() / count;
        let measured = (JITTERS * jitter(values)).max(STANDARD_ERRORS * error);
        Some(Self { seconds, noise: if values.len() < FEWEST_FOR_NOISE { UNKNOWN_NOISE * seconds } else { measured } })
    }
}

impl Difference {
    /// `threshold` is a share of the level before.
    pub fn between(before: Option<Level>, after: Option<Level>, threshold: f64) -> Self {
        let noise_seconds = before.unwrap_or_default().noise.hypot(after.unwrap_or_default().noise);
        let (before_seconds, after_seconds) = (before.map(|level| level.seconds), after.map(|level| level.seconds));
        let change = match (before_seconds, after_seconds) {
            (None, _) => Change::New,
            (_, None) => Change::Gone,
            (Some(old), Some(new)) if (new - old).abs() <= noise_seconds.max(threshold * old) => Change::Same,
            (old, new) if new > old => Change::Slower,
            _ => Change::Faster,
        };
        Self { change, before_seconds, after_seconds, noise_seconds }
    }

    pub fn added_seconds(&self) -> f64 {
        self.after_seconds.unwrap_or(0.0) - self.before_seconds.unwrap_or(0.0)
    }
}
