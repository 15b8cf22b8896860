//! The output of Android's `dumpsys thermalservice`.

use crate::model::units::Celsius;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThermalDump<'a> {
    /// From 0 (none) to 6 (shutdown). Absent if it was set by hand, or if no HAL stands behind it.
    pub status: Option<u8>,
    /// The HAL's current readings. The cached ones are left out, as they can be hours old.
    pub sensors: Vec<AndroidSensor<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AndroidSensor<'a> {
    pub name: &'a str,
    pub status: u8,
    /// Absent for the battery's voltage, current and charge, which the service lists among the temperatures.
    pub temperature: Option<Celsius>,
    /// Where the status first rises above 0.
    pub threshold: Option<Celsius>,
}

const HIGHEST_STATUS: u8 = 6;

/// `None` if this is not the service's output, as when permission is denied.
pub fn parse(text: &str) -> Option<ThermalDump<'_>> {
    let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let status = value("Thermal Status:")?;
    if value("HAL Ready:") != Some("true") {
        return Some(ThermalDump::default());
    }
    let thresholds: Vec<_> = block(text, "Temperature static thresholds from HAL:").filter_map(threshold).collect();
    let mut sensors: Vec<_> = block(text, "Current temperatures from HAL:").filter_map(sensor).collect();
    for sensor in &mut sensors {
        sensor.threshold = thresholds.iter().find(|(name, _)| *name == sensor.name).map(|(_, degrees)| *degrees);
    }
    let status = parse_status(status).filter(|_| value("IsStatusOverride:") != Some("true"));
    Some(ThermalDump { status, sensors })
}

/// The indented lines under a heading.
fn block<'a>(text: &'a str, heading: &str) -> impl Iterator<Item = &'a str> {
    let below = text.lines().skip_while(move |line| line.trim_end() != heading).skip(1);
    below.take_while(|line| line.starts_with(['\t', ' ']))
}

fn between<'a>(line: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(line.split_once(before)?.1.split_once(after)?.0)
}

fn parse_status(text: &str) -> Option<u8> {
    text.parse().ok().filter(|&status| status <= HIGHEST_STATUS)
}

/// `None` for a dead sensor too.
fn sensor(line: &str) -> Option<AndroidSensor<'_>> {
    let value: f64 = between(line, "mValue=", ",")?.parse().ok()?;
    let is_temperature = !matches!(between(line, "mType=", ",")?, "6" | "7" | "8");
    if is_temperature && !(value.is_finite() && value > -40.0 && value != 0.0) {
        return None;
    }
    Some(AndroidSensor {
        name: between(line, "mName=", ", mStatus=")?,
        status: parse_status(between(line, ", mStatus=", "}")?)?,
        temperature: is_temperature.then_some(Celsius(value)),
        threshold: None,
    })
}

fn threshold(line: &str) -> Option<(&str, Celsius)> {
    let name = between(line, "mName=", ", mHot").or_else(|| between(line, ".name = ", ", .hot"))?;
    let list = between(line, "mHotThrottlingThresholds=[", "]")
        .or_else(|| between(line, ".hotThrottlingThresholds = [", "]"))?;
    let mut by_status = list.split(',').skip(1).filter_map(|degrees| degrees.trim().parse::<f64>().ok());
    Some((name, Celsius(by_status.find(|degrees| degrees.is_finite() && *degrees > 0.0)?)))
}

#[cfg(test)]
mod tests {
    use super::{AndroidSensor, ThermalDump, parse};
    use crate::model::units::Celsius;

    const DUMP: &str = "IsStatusOverride: false\nThermal Status: 1\nCached temperatures:\n\
        \tTemperature{mValue=90.0, mType=0, mName=old, mStatus=4}\nHAL Ready: true\nHAL connection:\n\tAIDL: yes\n\
        Current temperatures from HAL:\n\tTemperature{mValue=41.5, mType=3, mName=back, left, mStatus=2}\n\
        \tTemperature{mValue=NaN, mType=0, mName=a, mStatus=6}\n\tTemperature{mValue=0.0, mType=0, mName=b, mStatus=0}\n\
        \tTemperature{mValue=-99.9, mType=0, mName=c, mStatus=0}\n\
        \tTemperature{mValue=3900.0, mType=6, mName=vbat, mStatus=0}\n\
        Temperature static thresholds from HAL:\n\
        \t{.type = SKIN, .name = back, left, .hotThrottlingThresholds = [NaN, NaN, 40.0, 45.0], .cold = [NaN]}\n";

    #[test]
    fn only_current_readings_of_live_sensors_count() {
        let sensors = vec![
            AndroidSensor {
                name: "back, left",
                status: 2,
                temperature: Some(Celsius(41.5)),
                threshold: Some(Celsius(40.0)),
            },
            AndroidSensor { name: "vbat", status: 0, temperature: None, threshold: None },
        ];
        let expected = Some(ThermalDump { status: Some(1), sensors });
        assert_eq!(parse(DUMP), expected);
        assert_eq!(parse(&DUMP.replace('\n', "\r\n")), expected);
    }

    #[test]
    fn a_status_with_nothing_behind_it_is_absent() {
        assert_eq!(parse(&DUMP.replace("Override: false", "Override: true")).unwrap().status, None);
        assert_eq!(parse(&DUMP.replace("Ready: true", "Ready: false")), Some(ThermalDump::default()));
        assert_eq!(parse("Permission Denial: can't dump ThermalManagerService\n"), None);
    }
}
