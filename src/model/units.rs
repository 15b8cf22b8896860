//! Units of measure.

/// A value that can be reported as a number in its base unit.
pub trait Unit: Copy {
    fn number(self) -> f64;

    /// False for what no working sensor gives, such as a clock of four terahertz.
    fn is_possible(self) -> bool {
        true
    }
}

macro_rules! units {
    ($($(#[$doc:meta])* $name:ident: $possible:expr),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
        pub struct $name(pub f64);

        impl Unit for $name {
            fn number(self) -> f64 {
                self.0
            }

            fn is_possible(self) -> bool {
                ($possible).contains(&self.0)
            }
        }
    )*};
}

units! {
    Hertz: 0.0..=5e10,
    Celsius: -273.0..=1000.0,
    Watts: 0.0..=1e5,
    Joules: 0.0..=1e12,
    Bytes: 0.0..=1e18,
    Seconds: 0.0..=1e10,
    /// From 0 to 1, never percent.
    Ratio: 0.0..=1.0,
    /// A share that is left: at most 1, and negative for a shortfall.
    Margin: f64::MIN..=1.0,
    /// Of frames, bytes or anything else that is counted.
    PerSecond: 0.0..=1e20,
    /// A plain number: cycles, events, a state's index.
    Count: 0.0..=f64::MAX,
}

impl Celsius {
    /// A sensor's reading. Drivers give -40 and below for a sensor that is off or not fitted.
    pub fn sensed(degrees: f64) -> Option<Self> {
        (degrees > -40.0 && degrees < 200.0).then_some(Self(degrees))
    }

    pub fn from_millidegrees(millidegrees: i64) -> Option<Self> {
        Self::sensed(millidegrees as f64 / 1e3)
    }
}

impl Unit for bool {
    fn number(self) -> f64 {
        f64::from(self)
    }
}

/// The value of a fact whose content is all in its labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Present;

impl Unit for Present {
    fn number(self) -> f64 {
        1.0
    }
}
