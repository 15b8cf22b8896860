//! Android's thermal service, which knows the sensors and limits that the vendor keeps out of sysfs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::hardware::formats::thermal_service::{self, ThermalDump};
use crate::hardware::{Driver, Host, Sensor, Source, Sources, Trip, TripKind, sources};
use crate::model::quantities::{ANDROID_SENSOR_STATUS, ANDROID_STATUS, THROTTLED};
use crate::model::units::{Celsius, Count};
use crate::model::{Readings, ThrottleReason, Time};
use crate::text::each_line_of_command;

/// Each sample starts a process.
pub static DRIVER: Driver = Driver::new("android", "Android's thermal service, overall and by sensor", discover)
    .every(Duration::from_secs(2))
    .on_own_thread();

const PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_OUTPUT: usize = 1 << 20;
/// An app is refused every time, and should not pay for asking.
const PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(60);

fn discover(host: &Host) -> Sources {
    let on_path = || {
        let folders = std::env::var_os("PATH")?;
        let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join("dumpsys")).find(|program| program.is_file())
    };
    let program = host.settings().dumpsys.clone().or_else(on_path);
    sources(program.map(|program| ThermalService { host: host.clone(), program, paused_until: Time(0) }))
}

struct ThermalService {
    host: Host,
    program: PathBuf,
    paused_until: Time,
}

impl ThermalService {
    fn dump(&self) -> std::io::Result<String> {
        let mut text = String::new();
        each_line_of_command(&self.program, &["thermalservice"], PATIENCE, |line| {
            if text.len() < LARGEST_OUTPUT {
                text.extend([line, "\n"]);
            }
        })?;
        Ok(text)
    }
}

impl Source for ThermalService {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        const REFUSED: &str = "dumpsys may not read the thermal service";
        ensure!(now >= self.paused_until, REFUSED);
        let text = self.dump().with_context(|| format!("running {}", self.program.display()))?;
        if text.contains("Permission Denial") {
            self.paused_until = now + PAUSE_WHEN_REFUSED;
            self.host.advise(REFUSED, "run under `adb shell`, or `adb shell pm grant PACKAGE android.permission.DUMP`");
            anyhow::bail!(REFUSED);
        }
        let dump = thermal_service::parse(&text).context("no thermal service answered; it needs Android 10")?;
        put(&dump, out);
        Ok(())
    }
}

fn put(dump: &ThermalDump, out: &mut Readings) {
    let level = |status: u8| Count(status.into());
    out.put(&ANDROID_STATUS.of([]), dump.status.map(level));
    let mut namesakes = HashMap::<&str, u32>::new();
    for sensor in &dump.sensors {
        let count = namesakes.entry(sensor.name).and_modify(|count| *count += 1).or_insert(0);
        let id = format!("android/{}/{count}", sensor.name);
        out.put(&ANDROID_SENSOR_STATUS.of([&id, sensor.name]), level(sensor.status));
        let mut signals = Sensor::new(&id, sensor.name, None::<&str>);
        signals.set_trips(sensor.threshold.and_then(|degrees| Trip::new(TripKind::Passive, degrees.0)).as_slice());
        signals.put(out, sensor.temperature.and_then(|degrees| Celsius::sensed(degrees.0)));
    }
    // A phone can be at SEVERE on its skin sensor, with its clocks halved, while the overall status stays at 0.
    let temperatures = dump.sensors.iter().filter(|sensor| sensor.temperature.is_some());
    let worst = temperatures.map(|sensor| sensor.status).max().max(dump.status);
    out.put(&THROTTLED.of(["system", ThrottleReason::Thermal.name()]), worst.map(|status| status > 0));
}
