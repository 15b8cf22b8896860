//! Thermal zones.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Sensor, Trip, TripKind, coolers};
use crate::hardware::cooling::{CoolingDevice, CoolingTarget};
use crate::hardware::{Attribute, Driver, Host, Node, Source, Sources, sources};
use crate::model::units::Celsius;
use crate::model::{Readings, Time};

const MOST_TRIPS: u32 = 32;
const MOST_BINDINGS: u32 = 64;
pub(super) const ACPI: &str = "acpitz";
/// For a sensor whose read runs the machine's firmware, which can stop every CPU meanwhile.
pub(super) const FIRMWARE_PERIOD: Duration = Duration::from_secs(1);

pub static DRIVER: Driver =
    Driver::new("thermal", "Thermal zones, their trip points, and cooling devices", discover).unhurried();

fn discover(host: &Host) -> Sources {
    let cooling_devices = CoolingDevice::all(host);
    let mut found = sources(zones(host, &cooling_devices));
    found.extend(coolers::discover(&cooling_devices));
    found
}

struct ThermalZone {
    file: Attribute,
    sensor: Sensor,
    placeholder: Option<i64>,
}

/// Each zone's folder and name. One whose name cannot be read goes by its folder's.
pub fn all(host: &Host) -> Vec<(Node, String)> {
    let named = |(_, folder): (u32, Node)| {
        let name = folder.text("type").unwrap_or_else(|| folder.name().to_owned());
        (folder, name)
    };
    host.sys("class/thermal").numbered("thermal_zone", "temp").into_iter().map(named).collect()
}

fn zones(host: &Host, coolers: &[CoolingDevice]) -> Vec<ThermalZone> {
    let zones = all(host);
    let is_qualcomm =
        zones.iter().any(|(_, name)| ["-usr", "-lvl", "cpuss", "gpuss"].iter().any(|mark| name.contains(mark)));
    // Qualcomm shows one sensor as several zones: `-usr` for daemons, `-step` with the kernel's trips, `-lowf` for cold.
    let twin = |name: &str, from: &str, to: &str| {
        let wanted = format!("{}{to}", name.strip_suffix(from)?);
        zones.iter().find(|(_, other)| *other == wanted).map(|(folder, _)| folder)
    };
    let zone = |(folder, name): &(Node, String)| {
        let repeats = ["-step", "-lowf", "-lowc"].iter().any(|ending| twin(name, ending, "-usr").is_some());
        if repeats || !is_temperature(name, is_qualcomm) {
            return None;
        }
        let file = folder.open("temp").found()?.every(if name == ACPI { FIRMWARE_PERIOD } else { Duration::ZERO });
        let (mut trips, mut components) = (Vec::new(), BTreeSet::new());
        for folder in [Some(folder), twin(name, "-usr", "-step")].into_iter().flatten() {
            read_trips(folder, coolers, &mut trips, &mut components);
        }
        if name == ACPI {
            if trips.iter().any(Trip::is_of_dummy_zone) {
                return None;
            }
            trips.retain(|trip| !trip.is_dummy());
        }
        let mut sensor = Sensor::new(folder.name(), name, components);
        if !name.ends_with("-lowf") && !name.ends_with("-lowc") {
            sensor.set_trips(&trips);
        }
        Some(ThermalZone { file, sensor, placeholder: placeholder(name) })
    };
    zones.iter().filter_map(zone).collect()
}

/// Qualcomm's currents, voltages, charge levels, flags and thresholds can only be told by name, as can Intel's
/// INT3400, which is a switch for thermal policies.
fn is_temperature(name: &str, is_qualcomm: bool) -> bool {
    let others = ["ibat", "vbat", "-vph-", "bcl-lvl", "zeroc", "-hw-trip", "INT3400"];
    let is_charge = matches!(name, "socd" | "soc_usr") || (name == "soc" && is_qualcomm);
    !is_charge && !others.iter().any(|mark| name.contains(mark))
}

/// What the zone shows in place of a measurement.
fn placeholder(name: &str) -> Option<i64> {
    match name {
        "PMIC-Die" => Some(100_000),
        _ => name.starts_with("modem-").then_some(27_000),
    }
}

fn read_trips(folder: &Node, coolers: &[CoolingDevice], trips: &mut Vec<Trip>, components: &mut BTreeSet<String>) {
    if folder.text("mode").as_deref() == Some("disabled") {
        return;
    }
    let mut slowing_trips = Vec::new();
    for (binding, link) in
        (0..MOST_BINDINGS).map_while(|index| Some((index, folder.join(format!("cdev{index}")).resolve()?)))
    {
        if let Some(cooler) =
            coolers.iter().find(|cooler| cooler.node.name() == link.name() && cooler.target != CoolingTarget::Other)
        {
            components.extend(cooler.component());
            slowing_trips.extend(folder.number::<u32>(format!("cdev{binding}_trip_point")));
        }
    }
    for (index, kind) in
        (0..MOST_TRIPS).map_while(|index| Some((index, folder.text(format!("trip_point_{index}_type"))?)))
    {
        let millidegrees = folder.number::<i32>(format!("trip_point_{index}_temp"));
        let trip =
            TripKind::from_name(&kind).zip(millidegrees).and_then(|(kind, at)| Trip::new(kind, f64::from(at) / 1e3));
        trips.extend(
            trip.map(|trip| Trip { slows_or_stops: trip.slows_or_stops || slowing_trips.contains(&index), ..trip }),
        );
    }
}

impl Source for ThermalZone {
    fn sample(&mut self, _: Time, out: &mut Readings) -> anyhow::Result<()> {
        let millidegrees = self.file.number().filter(|value| Some(*value) != self.placeholder);
        self.sensor.put(out, millidegrees.and_then(Celsius::from_millidegrees));
        Ok(())
    }
}
