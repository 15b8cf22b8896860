//! NVIDIA Jetson: the Tegra GPU, and the over-current alarms that slow the whole module.

use super::soc::{ScaledDevice, SocDevice, parse_per_mille};
use crate::hardware::{Attribute, Counter, Driver, Host, Node, Source, Sources, sources};
use crate::model::quantities::{THROTTLE_EVENTS, THROTTLED};
use crate::model::units::Count;
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("jetson", "NVIDIA Jetson GPUs and over-current throttling", discover);

/// How the device tree names the GPU, from one release and chip to the next.
const NAMES: [&str; 5] = ["gpu", "gm20b", "gp10b", "gv11b", "ga10b"];

fn discover(host: &Host) -> Sources {
    let mut found = sources(find_gpu(host).map(|device| {
        let model = device.uevent("OF_COMPATIBLE_0").unwrap_or_else(|| "Tegra".into());
        let mut gpu = SocDevice::new(&device, "gpu", "nvgpu", &model);
        gpu.gauge_file(device.open("load"), parse_per_mille);
        gpu.pause_when_idle(&device);
        gpu
    }));
    found.extend(sources(OverCurrent::new(host)));
    found
}

fn find_gpu(host: &Host) -> Option<Node> {
    let is_tegra = |device: &Node| {
        device.name().split('.').any(|part| NAMES.contains(&part))
            && device.open("load").exists()
            && device.driver().is_none_or(|driver| matches!(&*driver, "gk20a" | "nvgpu"))
    };
    // Rockchip's devfreq node has a `load` too, so a node that stands in for its device does not count.
    let is_scaled_tegra =
        |ScaledDevice { node, device }: &ScaledDevice| node.path() != device.path() && is_tegra(device);
    let scaled = ScaledDevice::find(host, &["17000000.gpu", "17000000.ga10b"], is_scaled_tegra);
    let mut older = ["devices/gpu.0", "devices/platform/gpu.0"].into_iter().filter_map(|path| host.sys(path).resolve());
    scaled.map(|scaled| scaled.device).or_else(|| older.find(is_tegra))
}

struct OverCurrent {
    counts: [(Attribute, Counter); 3],
    throttled: Signal<bool>,
    events: Signal<Count>,
}

impl OverCurrent {
    fn new(host: &Host) -> Option<Self> {
        let chips = host.sys("class/hwmon").numbered("hwmon", "name");
        let (_, chip) = chips.iter().find(|(_, chip)| chip.open("oc1_event_cnt").exists())?;
        let labels = ["system", ThrottleReason::Power.name()];
        Some(Self {
            counts: [1, 2, 3].map(|alarm| (chip.open(format!("oc{alarm}_event_cnt")), Counter::default())),
            throttled: THROTTLED.of(labels),
            events: THROTTLE_EVENTS.of(labels),
        })
    }
}

impl Source for OverCurrent {
    fn sample(&mut self, _now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let increases = self.counts.iter_mut().filter_map(|(file, count)| count.increase(file.number()));
        let events = increases.reduce(u64::saturating_add);
        out.put(&self.throttled, events.map(|events| events > 0));
        out.put(&self.events, events.map(|events| Count(events as f64)));
        Ok(())
    }
}
