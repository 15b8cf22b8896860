//! The value of [`TIMED_PER_SECOND`](crate::env::TIMED_PER_SECOND).

use std::fmt;
use std::str::FromStr;

/// How many commands a probe times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    PerSecond(u32),
    All,
}

impl Default for Budget {
    fn default() -> Self {
        Self::PerSecond(1000)
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            all if all.eq_ignore_ascii_case("all") => Ok(Self::All),
            number => number.parse().map(Self::PerSecond).map_err(|_| "expected a whole number, or `all`"),
        }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PerSecond(count) => write!(f, "{count}"),
            Self::All => write!(f, "all"),
        }
    }
}
