//! Where an Intel processor begins to throttle: its TCC offset below Tjmax, which coretemp calls `crit`.

use std::time::Duration;

use crate::hardware::cooling::CoolingDevice;
use crate::hardware::{Attribute, Host, Node};
use crate::model::units::Celsius;

/// Firmware and thermald move the offset with the power mode.
const PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct TccOffset(Attribute);

impl TccOffset {
    pub fn new(host: &Host) -> Self {
        let cooler = CoolingDevice::all(host).into_iter().find(|cooler| cooler.kind == "TCC Offset");
        let of_processor = || host.sys("bus/pci/devices/0000:00:04.0").open("tcc_offset_degree_celsius");
        Self(cooler.map_or_else(of_processor, |cooler| cooler.state()).every(PERIOD))
    }

    /// 0 if it cannot be read.
    pub fn millidegrees(&mut self) -> i32 {
        self.0.number::<u8>().map_or(0, |degrees| i32::from(degrees) * 1000)
    }
}

/// A package's own sensor.
pub struct PackageSensor {
    temperature: Attribute,
    tjmax: Attribute,
    offset: TccOffset,
}

impl PackageSensor {
    pub fn find(host: &Host, package: u32) -> Option<Self> {
        let is_own = |chip: &Node| {
            chip.text("name").as_deref() == Some("coretemp")
                && chip.text("temp1_label") == Some(format!("Package id {package}"))
        };
        let (_, chip) = host.sys("class/hwmon").numbered("hwmon", "name").into_iter().find(|(_, chip)| is_own(chip))?;
        let tjmax = chip.open("temp1_crit").every(PERIOD);
        Some(Self { temperature: chip.open("temp1_input"), tjmax, offset: TccOffset::new(host) })
    }

    pub fn headroom(&mut self) -> Option<Celsius> {
        let trip = self.tjmax.number::<i32>()?.saturating_sub(self.offset.millidegrees());
        Some(Celsius(f64::from(trip) / 1e3 - Celsius::from_millidegrees(self.temperature.number()?)?.0))
    }
}
