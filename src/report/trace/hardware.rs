//! A trace's throttles and counters.

use std::io::{self, Write};

use super::writer::{TrackId, Writer};
use crate::model::{AppId, Quantity, Span, Time, quantities as q};
use crate::timeline::{History, Track};

pub fn write(writer: &mut Writer<impl Write>, history: &History) -> io::Result<()> {
    if history.throttles().next().is_some() {
        let group = writer.track(TrackId::ROOT, "Throttles", "")?;
        for throttle in history.throttles() {
            let reason = throttle.reason.name();
            let track =
                writer.track(group, &format!("{} {reason}", AppId::new(&throttle.component, &throttle.owner)), "")?;
            throttle.episodes.iter().try_for_each(|&episode| writer.slice(track, episode, reason, Vec::new()))?;
        }
    }
    let clocks = [
        named(history, &q::CPU_FREQUENCY, |[cpu]| format!("cpu{cpu} clock")),
        named(history, &q::CPU_FREQUENCY_LIMIT, |[cpu]| format!("cpu{cpu} clock limit")),
        named(history, &q::DEVICE_FREQUENCY, |[device, clock]| format!("{device} {clock} clock")),
        named(history, &q::DEVICE_FREQUENCY_LIMIT, |[device, clock]| format!("{device} {clock} clock limit")),
    ];
    let temperatures = named(history, &q::TEMPERATURE, |[sensor, name]| format!("{name} temperature ({sensor})"));
    let loads = [
        named(history, &q::CPU_BUSY, |[cpu]| format!("cpu{cpu} busy")),
        named(history, &q::DEVICE_BUSY, |[device, engine]| format!("{device} {engine} busy")),
        named(history, &q::DEVICE_UTILIZATION, |[device, engine]| format!("{device} {engine} utilization")),
    ];
    let groups = [
        ("Clocks", "Hz", clocks.concat()),
        ("Temperatures", "°C", temperatures),
        ("Power", "W", named(history, &q::DEVICE_POWER, |[device]| format!("{device} power"))),
        ("Load", "", loads.concat()),
    ];
    for (title, unit, tracks) in groups.into_iter().filter(|(.., tracks)| !tracks.is_empty()) {
        let group = writer.track(TrackId::ROOT, title, "")?;
        for (name, track) in tracks {
            let steps = track.steps(Span::new(Time(0), Time(u64::MAX)));
            writer.counter(group, &name, unit, steps.map(|(span, value)| (span.start, value)))?;
        }
    }
    Ok(())
}

fn named<'a, U, const N: usize>(
    history: &'a History,
    quantity: &Quantity<U, N>,
    name: fn([&str; N]) -> String,
) -> Vec<(String, &'a Track)> {
    history.tracks(quantity).into_iter().map(|(labels, track)| (name(labels), track)).collect()
}
