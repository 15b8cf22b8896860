//! The fields that TI's formats share, and a matcher for lines whose blanks cannot be relied on.

use super::{ConsoleRecord, DdrDirection, NodeName, Timing};
use crate::model::units::{Bytes, Celsius, PerSecond, Ratio, Seconds};
use crate::ti::soc::TiCore;

const MAX_NAME_BYTES: usize = 64;

/// What follows `literal` at the start of `text`, whatever the blanks and the case.
pub fn after<'a>(text: &'a str, literal: &str) -> Option<&'a str> {
    literal.bytes().filter(|byte| *byte != b' ').try_fold(text, |text, wanted| {
        let text = text.trim_start();
        text.as_bytes().first()?.eq_ignore_ascii_case(&wanted).then(|| &text[1..])
    })
}

/// The trimmed text before each of `separators` in turn, and what follows the last.
pub fn fields<'a, const N: usize>(mut text: &'a str, separators: [&str; N]) -> Option<([&'a str; N], &'a str)> {
    let mut fields = [""; N];
    for (field, separator) in fields.iter_mut().zip(separators) {
        let first = separator.as_bytes()[0];
        let mut starts = text.bytes().enumerate().filter(|(_, byte)| byte.eq_ignore_ascii_case(&first));
        (*field, text) =
            starts.find_map(|(at, _)| after(&text[at..], separator).map(|rest| (text[..at].trim(), rest)))?;
    }
    Some((fields, text.trim()))
}

pub fn integer(text: &str) -> Option<u64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// TI prints two integers around a dot, so `0. 8` is 0.08, and so is `0.8` once a paste has lost the blank.
fn hundredths(text: &str) -> Option<f64> {
    let (whole, fraction) = text.split_once('.')?;
    let fraction = fraction.trim_start();
    (fraction.len() <= 2).then_some(integer(whole)? as f64 * 100.0 + integer(fraction)? as f64)
}

/// A load above 100 % is the firmware's underflow just after a reset.
pub fn percent(text: &str) -> Option<Ratio> {
    hundredths(text).filter(|load| *load <= 10_000.0).map(|load| Ratio(load / 10_000.0))
}

/// With no `%` after it, only a fraction of two columns shows that the number was not cut short.
pub fn bare_percent(text: &str) -> Option<Ratio> {
    text.split_once('.').filter(|(_, fraction)| fraction.len() >= 2).and_then(|_| percent(text))
}

fn millions(text: &str) -> Option<PerSecond> {
    integer(text).map(|count| PerSecond(count as f64 * 1e6))
}

/// A colon and a blank within a name mean that two torn lines ran together.
pub fn name(text: &str) -> Option<String> {
    let intact = text.len() <= MAX_NAME_BYTES && !text.contains(": ") && !text.contains(char::REPLACEMENT_CHARACTER);
    intact.then(|| if text.is_empty() { "unnamed" } else { text }.to_owned())
}

pub fn timing([mean, min, max]: [&str; 3], executions: &str) -> Option<Timing> {
    let seconds = |text| integer(text).map(|microseconds| Seconds(microseconds as f64 / 1e6));
    Some(Timing { mean: seconds(mean)?, min: seconds(min)?, max: seconds(max)?, executions: integer(executions)? })
}

pub fn task(core: TiCore, task: &str, load: &str) -> Option<ConsoleRecord> {
    Some(ConsoleRecord::Task { core, name: name(task)?, load: percent(load)? })
}

pub fn heap(core: TiCore, heap: &str, size: &str, free: &str) -> Option<ConsoleRecord> {
    let (size, free) = (integer(size)?, integer(free)?);
    (free <= size).then_some(ConsoleRecord::Heap {
        core,
        name: name(heap)?,
        size: Bytes(size as f64),
        free: Bytes(free as f64),
    })
}

pub fn hwa(hwa: &str, load: &str, megapixels: &str) -> Option<ConsoleRecord> {
    let is_word = (1..=12).contains(&hwa.len()) && hwa.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let name = hwa.to_ascii_lowercase().replace("blnf", "nf");
    (is_word && TiCore::from_name(hwa).is_none()).then_some(ConsoleRecord::Hwa {
        name,
        load: percent(load)?,
        pixels: millions(megapixels)?,
    })
}

/// The total is left out: its peak is the sum of two separate peaks, not a measurement.
pub fn ddr(direction: &str, mean: &str, peak: Option<&str>) -> Option<ConsoleRecord> {
    let direction = DdrDirection::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(direction))?;
    Some(ConsoleRecord::Ddr { direction, mean: millions(mean)?, peak: peak.and_then(millions) })
}

pub fn node(node: &str, target: &str, timing: Timing) -> Option<ConsoleRecord> {
    Some(ConsoleRecord::Node {
        name: NodeName { graph: String::new(), node: name(node)?, target: name(target)? },
        timing,
    })
}

pub fn point_rate(point: &str, rate: &str) -> Option<ConsoleRecord> {
    Some(ConsoleRecord::PointRate { name: name(point)?, rate: PerSecond(hundredths(rate)? / 100.0) })
}

/// `zone` is a bare name, or `thermal_zone0(DDR)`.
pub fn temperature(zone: &str, value: &str) -> Option<ConsoleRecord> {
    let value = Celsius::sensed(value.parse().ok()?)?;
    let (zone, label) = fields(zone, ["(", ")"]).map_or((zone, zone), |([zone, label], _)| (zone, label));
    Some(ConsoleRecord::Temperature { zone: name(zone)?, name: name(label)?, value })
}
