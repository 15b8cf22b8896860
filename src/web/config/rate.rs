//! `rate_limit`: one request for each `interval`, from all clients together, with up to `burst` saved up.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "`interval:` and `burst:`")]
pub struct RateSection {
    interval: Option<String>,
    burst: Option<u32>,
}

impl RateSection {
    pub fn build(self) -> Result<Option<RateLimit>> {
        let Some(interval) = self.interval else {
            ensure!(self.burst.is_none(), "burst needs an interval");
            return Ok(None);
        };
        let interval = humantime::parse_duration(&interval).context("interval")?;
        if interval.is_zero() {
            return Ok(None);
        }
        let burst = f64::from(self.burst.filter(|&burst| burst > 0).context("burst must be 1 or more")?);
        Ok(Some(RateLimit { interval, burst, saved: Cell::new((burst, Instant::now())) }))
    }
}

pub struct RateLimit {
    interval: Duration,
    burst: f64,
    saved: Cell<(f64, Instant)>,
}

impl RateLimit {
    pub fn allows(&self, now: Instant) -> bool {
        let (saved, at) = self.saved.get();
        let saved = self.burst.min(saved + now.saturating_duration_since(at).div_duration_f64(self.interval));
        let allowed = saved >= 1.0;
        self.saved.set((if allowed { saved - 1.0 } else { saved }, now));
        allowed
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    #[test]
    fn a_burst_is_spent_and_earned_back() {
        let limit = super::RateSection { interval: Some("1s".into()), burst: Some(2) }.build().unwrap().unwrap();
        let start = Instant::now();
        let allowed = [0, 0, 0, 500, 1100, 1200, 60_000, 60_000, 60_000]
            .map(|milliseconds| limit.allows(start + Duration::from_millis(milliseconds)));
        assert_eq!(allowed, [true, true, false, false, true, false, true, true, false]);
    }
}
