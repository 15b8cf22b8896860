//! Scales with round ticks.

use std::ops::RangeInclusive;

/// What a chart's values are, in their base unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisUnit {
    Seconds,
    Hertz,
    Ratio,
    Celsius,
    Cores,
}

impl AxisUnit {
    /// The multiple that suits values up to `largest`, and its symbol.
    fn multiple(self, largest: f64) -> (f64, &'static str) {
        match self {
            Self::Seconds if largest >= 1.0 => (1.0, " s"),
            Self::Seconds if largest >= 1e-3 => (1e-3, " ms"),
            Self::Seconds => (1e-6, " µs"),
            Self::Hertz if largest > 1e9 => (1e9, " GHz"),
            Self::Hertz => (1e6, " MHz"),
            Self::Ratio => (0.01, " %"),
            Self::Celsius => (1.0, " °C"),
            Self::Cores => (1.0, ""),
        }
    }

    /// `value`, in the multiple that suits `largest`.
    pub fn label(self, value: f64, largest: f64) -> String {
        let (multiple, symbol) = self.multiple(largest);
        format!("{}{symbol}", (value / multiple * 1e3).round() / 1e3 + 0.0)
    }
}

pub struct Scale {
    pub ticks: Vec<f64>,
    bottom: f64,
    pub top: f64,
}

impl Scale {
    /// Begins on a tick, and ends with the values.
    pub fn covering(values: RangeInclusive<f64>) -> Self {
        let (low, high) = values.into_inner();
        let top = if high > low { high } else { low + 1.0 };
        let step = round_step((top - low) / 4.5);
        let first = (low / step).floor();
        let ticks = (0..7).map(|index| (first + f64::from(index)) * step).filter(|&tick| tick <= top).collect();
        Self { ticks, bottom: first * step, top }
    }

    /// From 0 at the top to 1 at the bottom; a value off the scale sits at its edge.
    pub fn depth(&self, value: f64) -> f64 {
        ((self.top - value) / (self.top - self.bottom)).clamp(0.0, 1.0)
    }
}

/// The least of 1, 2 or 5 times a power of ten that is at least `wanted`.
fn round_step(wanted: f64) -> f64 {
    let power = 10f64.powf(wanted.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|step| *step >= wanted).unwrap_or(10.0 * power)
}

/// Round moments from 0 to `length` seconds, with their labels; few enough for a phone.
pub fn time_ticks(length: f64) -> Vec<(f64, String)> {
    let units = [(3600.0, "h"), (60.0, "min"), (1.0, "s")];
    let (unit, symbol) = units.into_iter().find(|(unit, _)| length >= 4.0 * unit).unwrap_or((1.0, "s"));
    let step = round_step(length / unit / 7.0);
    let moments = (0..8).map(|index| f64::from(index) * step);
    moments
        .filter(|moment| moment * unit <= length)
        .map(|moment| (moment * unit, format!("{} {symbol}", (moment * 1e6).round() / 1e6)))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::{AxisUnit, Scale, time_ticks};

    #[test]
    fn ticks_are_round() {
        let scale = Scale::covering(0.0..=0.17);
        let labels: Vec<_> = scale.ticks.iter().map(|&tick| AxisUnit::Seconds.label(tick, scale.top)).collect();
        assert_eq!(labels, ["0 ms", "50 ms", "100 ms", "150 ms"]);
        let labels = |length| time_ticks(length).into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        assert_eq!(labels(0.33), ["0 s", "0.05 s", "0.1 s", "0.15 s", "0.2 s", "0.25 s", "0.3 s"]);
        assert_eq!(labels(2500.0), ["0 min", "10 min", "20 min", "30 min", "40 min"]);
    }

    proptest! {
        #[test]
        fn a_scale_covers_its_values(low in -1e3..1e3f64, exponent in -6.0..10.0f64) {
            let high = low + 10f64.powf(exponent);
            let scale = Scale::covering(low..=high);
            let slack = (high - low) * 1e-5;
            assert!(scale.bottom <= low + slack && scale.top >= high - slack && (2..=6).contains(&scale.ticks.len()));
        }
    }
}
