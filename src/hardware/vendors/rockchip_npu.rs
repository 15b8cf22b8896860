//! Rockchip NPUs under the vendor's driver. Their devfreq `load` always reads 100, and debugfs's `freq` powers them up.

use std::time::Duration;

use super::soc::{SocDevice, parse_percent};
use crate::hardware::{Attribute, Driver, Engine, Host, Node, Readings, Source, Sources, sources};
use crate::units::{Ratio, Time};

pub static DRIVER: Driver = Driver::new("rknpu", "Rockchip NPUs", discover);

/// The driver works out the load once a second.
const LOAD_PERIOD: Duration = Duration::from_millis(500);

fn discover(host: &Host) -> Sources {
    let nodes = host.sys("class/devfreq").children();
    let open_load = || host.proc("rknpu").open("load").or_else(|| host.sys("kernel/debug/rknpu").open("load"));
    let is_rknpu = |node: &Node, device: &Node| {
        device.driver().as_deref() == Some("RKNPU")
            || node.text("governor").as_deref() == Some("rknpu_ondemand")
            || open_load().exists()
    };
    let scaled = nodes.iter().filter(|node| node.name().ends_with(".npu")).find_map(|node| {
        let device = node.join("device").resolve().unwrap_or_else(|| node.clone());
        is_rknpu(node, &device).then_some((device, Some(node)))
    });
    let unscaled = || {
        let bound = host.sys("bus/platform/drivers/RKNPU").children();
        let device = bound.iter().find(|child| child.name().ends_with(".npu")).and_then(Node::resolve);
        Some((device.or_else(|| host.proc("rknpu").resolve())?, None))
    };
    let Some((device, devfreq)) = scaled.or_else(unscaled) else { return Sources::new() };
    let model = device.uevent("OF_COMPATIBLE_0").unwrap_or_else(|| "Rockchip NPU".into());
    let mut npu = SocDevice::new(&device, "npu", "rknpu", &model);
    devfreq.inspect(|node| npu.or_devfreq(node));
    let load = open_load().every(LOAD_PERIOD);
    if !load.exists() {
        host.advise(
            format!("{} gives its load only through debugfs", npu.id),
            "mount -t debugfs none /sys/kernel/debug, and run as root or with CAP_DAC_READ_SEARCH",
        );
    }
    sources([Npu { npu, load, cores: Vec::new() }])
}

/// The load of each core: `NPU load:  Core0: 86%, Core1:  4%,` or `NPU load: 37%`.
pub fn parse_loads(text: &str) -> Vec<Option<Ratio>> {
    let cores = text.strip_prefix("NPU load:").unwrap_or_default().split(',').filter(|core| core.contains('%'));
    cores.map(|core| parse_percent(core.rsplit(':').next()?.trim())).collect()
}

struct Npu {
    npu: SocDevice,
    load: Attribute,
    cores: Vec<Engine>,
}

impl Source for Npu {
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
