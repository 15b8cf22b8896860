//! Temperatures of hwmon chips that are not thermal zones already.

use std::time::Duration;

use super::tcc::TccOffset;
use super::{Sensor, Trip, TripKind, zones};
use crate::hardware::{Attribute, Driver, Host, Node, SleepGuard, SleepState, Source, Sources, sources};
use crate::model::units::Celsius;
use crate::model::{Readings, Time};

pub static DRIVER: Driver = Driver::new("hwmon", "Temperatures of CPUs, GPUs, drives and boards", discover).unhurried();

const LIMIT_PERIOD: Duration = Duration::from_secs(60);
/// Read through the BIOS or the embedded controller.
const FIRMWARE_CHIPS: [&str; 10] = [
    zones::ACPI,
    "applesmc",
    "asus_wmi_sensors",
    "asusec",
    "cros_ec",
    "dell_ddv",
    "dell_smm",
    "gigabyte_wmi",
    "hp_wmi_sensors",
    "thinkpad",
];

fn discover(host: &Host) -> Sources {
    let folders = host.sys("class/hwmon").numbered("hwmon", "name");
    let reads_zones = !folders.is_empty() && zones::DRIVER.is_on(host.settings());
    let zones = if reads_zones { zones::all(host) } else { Vec::new() };
    let mirrors: Vec<_> = zones.iter().map(|(_, name)| name.replace('-', "_")).collect();
    sources(folders.iter().filter_map(|(_, folder)| Chip::new(folder, &mirrors)))
}

struct Chip {
    sleep: Option<SleepGuard>,
    offset: TccOffset,
    inputs: Vec<TemperatureInput>,
}

struct TemperatureInput {
    file: Attribute,
    fault: Attribute,
    sensor: Sensor,
    is_acpi: bool,
    is_dummy: bool,
    /// Read with the input and not at discovery, since they can wake a device too.
    limits: Vec<(TripKind, Attribute, Option<i32>)>,
}

impl Chip {
    fn new(folder: &Node, mirrors: &[String]) -> Option<Self> {
        let chip = folder.text("name").unwrap_or_else(|| "hwmon".into());
        // Asking a disk for its temperature keeps it from spinning down.
        if chip == "drivetemp" || mirrors.contains(&chip.replace('-', "_")) || folder.is_claimed() {
            return None;
        }
        let channels = Some(channels(folder)).filter(|channels| !channels.is_empty())?;
        let device = folder.join("device").resolve();
        let is_accelerator = |device: &&Node| ["drm", "accel"].iter().any(|class| device.join(class).exists());
        let accelerator = device.as_ref().filter(is_accelerator).map(Node::device_id);
        let fpga =
            || device.as_ref().filter(|device| device.name().starts_with("dfl-fme.")).and_then(pci_function_above);
        let accelerator = accelerator.or_else(fpga);
        let inputs = channels.into_iter().filter_map(|channel| {
            let file = folder.open(format!("temp{channel}_input")).found()?;
            let name = label(folder, &chip, channel).unwrap_or_else(|| chip.clone());
            let package = name.strip_prefix("Package id ").map(|id| format!("package{id}"));
            let id = format!("{chip}/{}/temp{channel}", folder.name());
            let limit = |&(ending, kind): &(&str, TripKind)| {
                Some((kind, folder.open(format!("temp{channel}_{ending}")).found()?.every(LIMIT_PERIOD), None))
            };
            Some(TemperatureInput {
                file: file.every(period(&chip)),
                fault: folder.open(format!("temp{channel}_fault")).every(period(&chip)),
                sensor: Sensor::new(&id, &name, accelerator.clone().or(package)),
                is_acpi: chip == zones::ACPI,
                is_dummy: false,
                limits: limits(&chip).iter().filter_map(limit).collect(),
            })
        });
        let inputs: Vec<_> = inputs.collect();
        let offset = if chip == "coretemp" { TccOffset::new(folder.host()) } else { TccOffset::default() };
        (!inputs.is_empty()).then(|| Self { sleep: device.as_ref().map(SleepGuard::new), offset, inputs })
    }
}

fn label(folder: &Node, chip: &str, channel: u32) -> Option<String> {
    let file = format!("temp{channel}_label");
    // A label can come from the firmware too, and a fact would be read again every few seconds.
    if FIRMWARE_CHIPS.contains(&chip) { folder.open(file).text().map(str::to_owned) } else { folder.text(file) }
}

fn pci_function_above(device: &Node) -> Option<String> {
    let mut names = device.path().iter().rev().filter_map(|name| name.to_str());
    names.find(|name| name.matches(':').count() == 2).map(str::to_owned)
}

fn channels(folder: &Node) -> Vec<u32> {
    let channel = |file: &Node| file.name().strip_prefix("temp")?.strip_suffix("_input")?.parse().ok();
    let files = folder.children();
    let mut channels: Vec<_> =
        if files.is_empty() { (1..=32).collect() } else { files.iter().filter_map(channel).collect() };
    channels.sort_unstable();
    channels
}

fn period(chip: &str) -> Duration {
    match chip {
        // A command to the drive, which takes it out of its deepest sleep.
        "nvme" => Duration::from_secs(10),
        // A message to the GPU's firmware.
        "amdgpu" | "i915" | "xe" | "nouveau" => Duration::from_millis(450),
        _ if FIRMWARE_CHIPS.contains(&chip) => zones::FIRMWARE_PERIOD,
        _ => Duration::ZERO,
    }
}

/// `max` is only a warning, except on a drive or an FPGA, which slow there. CPUs and GPUs slow at `crit`.
fn limits(chip: &str) -> &'static [(&'static str, TripKind)] {
    match chip {
        "nvme" => &[("max", TripKind::Passive), ("crit", TripKind::Critical)],
        "dfl_fme_thermal" => {
            &[("max", TripKind::Passive), ("crit", TripKind::Passive), ("emergency", TripKind::Critical)]
        }
        "coretemp" | "amdgpu" => &[("crit", TripKind::Passive), ("emergency", TripKind::Critical)],
        _ => &[("crit", TripKind::Critical), ("emergency", TripKind::Critical)],
    }
}

impl Source for Chip {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        if self.sleep.as_mut().is_none_or(|sleep| sleep.check(now) == SleepState::Awake) {
            let offset = self.offset.millidegrees();
            self.inputs.iter_mut().for_each(|input| input.put(out, offset));
        }
        Ok(())
    }
}

impl TemperatureInput {
    /// The chip slows `offset` millidegrees before its limit.
    fn put(&mut self, out: &mut Readings, offset: i32) {
        let mut changed = false;
        for (_, file, last) in &mut self.limits {
            let millidegrees = file.number().map(|limit: i32| limit.saturating_sub(offset));
            changed |= std::mem::replace(last, millidegrees) != millidegrees;
        }
        if changed {
            let trips = self.limits.iter().filter_map(|(kind, _, at)| Trip::new(*kind, f64::from((*at)?) / 1e3));
            let trips: Vec<_> = trips.collect();
            self.is_dummy = self.is_acpi && trips.iter().any(Trip::is_of_dummy_zone);
            self.sensor.set_trips(&trips);
        }
        let millidegrees = self.file.number().filter(|_| !self.is_dummy && self.fault.flag() != Some(true));
        self.sensor.put(out, millidegrees.and_then(Celsius::from_millidegrees));
    }
}
