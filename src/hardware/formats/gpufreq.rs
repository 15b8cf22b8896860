//! MediaTek's GPU frequency files: `/proc/gpufreqv2`, `/proc/gpufreq` and GED's.

use std::collections::BTreeMap;

use crate::model::ThrottleReason;
use crate::model::units::{Hertz, Seconds};

/// The number after `key`, as in `freq: 981000,` or `freq = 886000,`.
fn number_after(line: &str, key: &str) -> Option<u32> {
    let value = line.split_once(key)?.1.trim_start_matches([':', '=', ' ']);
    value.split([',', ' ']).next()?.trim().parse().ok()
}

fn kilohertz(value: u32) -> Hertz {
    Hertz(f64::from(value) * 1e3)
}

/// The clock of each step in an OPP table, by index: 0 is the fastest.
pub fn parse_steps(text: &str) -> Vec<Hertz> {
    let rows = text.lines().filter(|line| line.starts_with('[') && line.contains("] freq"));
    rows.map_while(|line| number_after(line, "freq")).map(kilohertz).collect()
}

/// `gpufreq_status`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GpufreqStatus {
    /// The shader cores' clock.
    pub clock: Option<Hertz>,
    /// The fastest step allowed.
    pub ceiling: Option<u32>,
    /// Who set the ceiling, as an id in `limit_table`.
    pub limiter: Option<u32>,
}

pub fn parse_status(text: &str) -> GpufreqStatus {
    let value = |heading: &str, key: &str| number_after(text.lines().find(|line| line.starts_with(heading))?, key);
    GpufreqStatus {
        clock: value("[STACK OPP]", "Freq").or_else(|| value("[GPU   OPP]", "Freq")).map(kilohertz),
        ceiling: value("[PPM Ceiling]", "LimitIndex"),
        limiter: value("[PPM Ceiling]", "Limiter"),
    }
}

/// What each limiter in `limit_table` stands for. Their ids differ from kernel to kernel; their names do not.
pub fn parse_limiters(text: &str) -> BTreeMap<u32, ThrottleReason> {
    let row = |line: &str| {
        let mut words = line.split_whitespace();
        let id = words.next()?.parse().ok()?;
        let reason = match words.next()? {
            name if name.starts_with("THERMAL") => ThrottleReason::Thermal,
            "BATT_OC" | "BATT_PERCENT" | "PEAK_POWER" | "PEAK_POWER_AP" | "PEAK_POWER_EB" | "PBM" => {
                ThrottleReason::Power
            }
            "LOW_BATT" => ThrottleReason::Voltage,
            _ => ThrottleReason::Cap,
        };
        Some((id, reason))
    };
    text.lines().filter_map(row).collect()
}

/// GED's `current_freqency`: a step's index, then its clock.
pub fn parse_current_frequency(text: &str) -> Option<Hertz> {
    text.split_whitespace().nth(1)?.parse().ok().map(kilohertz)
}

/// From Linux 6.1, `opp_logs` has a heading with this, and rows of megahertz and true milliseconds.
const NEWER_OPP_LOG: &str = "Freq(MHz)";

/// One unit of `opp_logs`. The older file calls 2^20 ns a millisecond.
pub fn opp_log_unit(text: &str) -> Seconds {
    Seconds(if text.contains(NEWER_OPP_LOG) { 1e-3 } else { f64::from(1 << 20) / 1e9 })
}

/// The sum of the busy times in GED's `opp_logs`. Older ones wrap at 32 bits, so the sum does too.
pub fn parse_busy_total(text: &str) -> Option<u32> {
    let is_newer = text.contains(NEWER_OPP_LOG);
    let time = |line: &str| {
        // After a flag, the older file has two columns of ten characters, which touch when they are full.
        let (clock, time) = match is_newer {
            true => line.trim_start_matches(['*', ' ']).split_once(' ')?,
            false => line.get(1..)?.split_at_checked(10)?,
        };
        clock.trim().parse::<u64>().ok()?;
        time.trim().parse::<u64>().ok().map(|time| time as u32)
    };
    text.lines().filter_map(time).reduce(u32::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::{GpufreqStatus, parse_busy_total, parse_limiters, parse_status, parse_steps};
    use crate::model::ThrottleReason;
    use crate::model::units::Hertz;

    #[test]
    fn steps_are_read_in_both_generations() {
        let expected = [Hertz(9e8), Hertz(3.5e8)];
        assert_eq!(parse_steps("[00] freq: 900000, volt: 1\n[01*] freq:  350000, volt: 1\n"), expected);
        assert_eq!(parse_steps("[00] freq = 900000, vgpu = 1\n[01] freq = 350000, vgpu = 1\n"), expected);
    }

    #[test]
    fn the_shader_clock_wins_on_chips_with_two_rails() {
        let one_rail = "[GPU   OPP]      Index:  2, Freq:  700000, Volt: 1\n";
        assert_eq!(parse_status(one_rail), GpufreqStatus { clock: Some(Hertz(7e8)), ..GpufreqStatus::default() });
        let two_rails = format!(
            "{one_rail}[STACK OPP]      Index:  2, Freq:  650000, Volt: 1\n\
             [PPM Ceiling]    LimitIndex:  2, Limiter: 11, Priority:  6\n"
        );
        assert_eq!(
            parse_status(&two_rails),
            GpufreqStatus { clock: Some(Hertz(6.5e8)), ceiling: Some(2), limiter: Some(11) }
        );
    }

    #[test]
    fn limiters_are_known_by_name() {
        let limiters = parse_limiters("[id] [name]\n 2 THERMAL_EB 7\n 4 BATT_OC 5\n 6 LOW_BATT 5\n 9 FPSGO 1\n");
        let reasons = [ThrottleReason::Thermal, ThrottleReason::Power, ThrottleReason::Voltage, ThrottleReason::Cap];
        assert_eq!(limiters, [2, 4, 6, 9].into_iter().zip(reasons).collect());
    }

    #[test]
    fn busy_columns_may_touch_and_wrap() {
        assert_eq!(parse_busy_total("   time(ms)\n*10000000004294967295\n  300000000        11\n"), Some(10));
        assert_eq!(
            parse_busy_total("Last TS: 17\nGPU Freq(MHz)  Time(ms)\n 1300    4294967295\n* 265    11\n"),
            Some(10)
        );
        assert_eq!(parse_busy_total("Not Supported.\n"), None);
    }
}
