//! Rockchip NPUs under the vendor's driver. Their devfreq `load` always reads 100, and debugfs's `freq` powers them up.

use std::time::Duration;

use super::soc::{ScaledDevice, SocDevice, parse_percent};
use crate::hardware::{Attribute, Driver, Engine, Host, Node, Source, Sources, sources};
use crate::model::units::Ratio;
use crate::model::{Readings, Time};

pub static DRIVER: Driver = Driver::new("rknpu", "Rockchip NPUs", discover);

/// The driver works out the load once a second.
const LOAD_PERIOD: Duration = Duration::from_millis(500);

/// On the RK3588, RK3576 and RK356x.
const USUAL_NAMES: [&str; 3] = ["fdab0000.npu", "27700000.npu", "fde40000.npu"];

fn discover(host: &Host) -> Sources {
    let folders = [host.proc("rknpu"), host.sys("kernel/debug/rknpu")];
    let open_load = || folders.iter().find_map(|folder| folder.open("load").found()).unwrap_or_default();
    let scaled = ScaledDevice::find(host, &USUAL_NAMES, |ScaledDevice { node, device }| {
        node.name().ends_with(".npu")
            && (device.driver().as_deref() == Some("RKNPU")
                || node.text("governor").as_deref() == Some("rknpu_ondemand")
                || open_load().exists())
    });
    let unscaled = || {
        let bound = host.sys("bus/platform/drivers/RKNPU").children();
        // Not through the host, or every user without root would be told that debugfs refused them an NPU.
        let by_folder = || folders.iter().find(|folder| folder.path().is_dir()).cloned();
        bound.iter().find(|child| child.name().ends_with(".npu")).and_then(Node::resolve).or_else(by_folder)
    };
    let Some(device) = scaled.as_ref().map(|scaled| scaled.device.clone()).or_else(unscaled) else {
        return Sources::new();
    };
    let model = device.uevent("OF_COMPATIBLE_0").unwrap_or_else(|| "Rockchip NPU".into());
    let mut npu = SocDevice::new(&device, "npu", "rknpu", &model);
    scaled.inspect(|scaled| npu.or_devfreq(&scaled.node));
    let load = open_load().every(LOAD_PERIOD);
    if !load.exists() {
        host.advise(
            format!("{} gives its load only through debugfs", npu.id),
            "mount -t debugfs none /sys/kernel/debug, and run as root or with CAP_DAC_READ_SEARCH",
        );
    }
    sources([RockchipNpu { npu, load, cores: Vec::new() }])
}

/// The load of each core: `NPU load:  Core0: 86%, Core1:  4%,` or `NPU load: 37%`.
pub fn parse_loads(text: &str) -> Vec<Option<Ratio>> {
    let cores = text.strip_prefix("NPU load:").unwrap_or_default().split(',').filter(|core| core.contains('%'));
    cores.map(|core| parse_percent(core.rsplit(':').next()?.trim())).collect()
}

struct RockchipNpu {
    npu: SocDevice,
    load: Attribute,
    cores: Vec<Engine>,
}

impl Source for RockchipNpu {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let loads = self.load.text().map(parse_loads).unwrap_or_default();
        for index in self.cores.len()..loads.len() {
            let name = if loads.len() == 1 { "core".to_owned() } else { format!("core{index}") };
            self.cores.push(Engine::new(&self.npu.id, &name));
        }
        for (core, load) in self.cores.iter_mut().zip(loads) {
            core.put_utilization(out, now, load);
        }
        self.npu.sample(now, out)
    }
}

#[cfg(test)]
mod tests {
    use super::{Ratio, parse_loads};

    #[test]
    fn an_impossible_load_is_left_out_alone() {
        assert_eq!(parse_loads("NPU load:  Core0: 20000%, Core1:  4%,"), [None, Some(Ratio(0.04))]);
        assert_eq!(parse_loads("NPU load: 37%"), [Some(Ratio(0.37))]);
    }
}
