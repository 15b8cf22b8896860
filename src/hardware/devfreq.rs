//! Devices whose clock the kernel's devfreq scales: GPUs and NPUs, but also memory controllers and codecs.

use super::clock::highest;
use super::{
    Attribute, Clock, ClockState, Cooling, Driver, Engine, Host, Node, SleepGuard, SleepState, Source, Sources,
    ThrottleState, Throttles, sources,
};
use crate::model::ThrottleReason::{Cap, Thermal};
use crate::model::quantities::DEVICE_INFO;
use crate::model::units::{Hertz, Present, Ratio};
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver =
    Driver::new("devfreq", "Clocks, limits and load of devices under devfreq that no other collector knows", discover);

fn discover(host: &Host) -> Sources {
    sources(host.sys("class/devfreq").children().iter().filter_map(DevfreqDevice::new))
}

/// The clock of one devfreq node, for vendors' drivers too.
pub struct Devfreq {
    pub node: Node,
    current: Attribute,
    limit: Attribute,
    steps: Vec<Hertz>,
    cooling: Cooling,
    clock: Clock,
    throttles: Throttles,
}

impl Devfreq {
    /// The node below a device's folder.
    pub fn of_device(device: &Node) -> Option<Self> {
        let (folder, id) = (device.join("devfreq"), device.device_id());
        let by_name = Self::new(&folder.join(&id), &id);
        by_name.or_else(|| folder.children().iter().find_map(|node| Self::new(node, &id)))
    }

    pub fn new(node: &Node, device: &str) -> Option<Self> {
        let (current, limit) = (node.open("cur_freq"), node.open("max_freq"));
        (current.exists() || limit.exists()).then(|| Self {
            node: node.clone(),
            current,
            limit,
            steps: node.numbers::<u64>("available_frequencies").into_iter().map(|step| Hertz(step as f64)).collect(),
            cooling: Cooling::of_device(node.host(), device),
            clock: Clock::new(device, "core"),
            throttles: Throttles::new(device, &[Thermal, Cap]),
        })
    }

    pub fn read(&mut self) -> ClockState {
        let max = highest(&self.steps);
        ClockState { now: self.current.scaled(1.0).map(Hertz), limit: self.limit.scaled(1.0).map(Hertz), max }
    }

    pub fn throttle_state(&mut self, state: ClockState) -> ThrottleState {
        let steps_down = self.steps.iter().filter(|step| state.limit.is_some_and(|limit| **step > limit)).count();
        state.on_steps(&self.steps).throttle_state(self.cooling.reason_for(steps_down))
    }

    /// Puts the clock and the throttle state. A sleeping device keeps its last clock, but is not held back.
    pub fn put(&mut self, out: &mut Readings, asleep: bool) {
        let state = self.read();
        self.clock.put(out, state);
        let throttle = self.throttle_state(state);
        self.throttles.put(out, throttle.unless_asleep(asleep));
    }
}

/// Rockchip's `load`: `37@600000000Hz`.
pub fn parse_load(text: &str) -> Option<Ratio> {
    Some(Ratio(f64::from(text.split_once('@')?.0.trim().parse::<u8>().ok()?) / 100.0))
}

struct DevfreqDevice {
    info: Signal<Present>,
    devfreq: Devfreq,
    load: Attribute,
    engine: Engine,
    sleep: SleepGuard,
}

impl DevfreqDevice {
    fn new(node: &Node) -> Option<Self> {
        let device = node.join("device").resolve().unwrap_or_else(|| node.clone());
        if node.is_claimed() || device.is_claimed() {
            return None;
        }
        let (id, driver) = (device.device_id(), device.driver().unwrap_or_else(|| "devfreq".into()));
        let kind = kind(&format!("{id} {driver}").to_lowercase());
        let model = device.uevent("OF_COMPATIBLE_0").unwrap_or_default();
        Some(Self {
            devfreq: Devfreq::new(node, &id)?,
            info: DEVICE_INFO.of([&id, kind, &driver, &model]),
            // Rockchip's NPU driver reports 100 whatever it does.
            load: if kind == "npu" { Attribute::default() } else { node.open("load") },
            engine: Engine::new(&id, "core"),
            sleep: SleepGuard::with_delay(&device, None),
        })
    }
}

fn kind(names: &str) -> &'static str {
    // Buses come first: Qualcomm names them after the device that they serve, as in `gpubw`.
    const KINDS: [(&str, &[&str]); 6] = [
        ("bus", &["bw", "bus", "-lat", "llcc", "cci", "noc"]),
        ("memory", &["dmc", "ddr", "emc", "mif", "dvfsrc", "memory"]),
        ("gpu", &["gpu", "mali", "kgsl", "g3d", "panfrost", "panthor", "ga10b", "gv11b", "gp10b"]),
        ("npu", &["npu", "nvdla", "apu", "tpu"]),
        ("dsp", &["dsp", "pva"]),
        ("video", &["vic", "venc", "vdec", "nvenc", "nvdec", "nvjpg", "vpu", "mfc"]),
    ];
    // The address before the dot is hexadecimal, and could spell anything.
    let names = names.split_once('.').map_or(names, |(_, name)| name);
    KINDS.iter().find(|(_, words)| words.iter().any(|word| names.contains(word))).map_or("other", |(kind, _)| kind)
}

impl Source for DevfreqDevice {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        let asleep = self.sleep.put(out, now) == SleepState::Asleep;
        let load = if asleep && self.load.exists() { Some(Ratio(0.0)) } else { self.load.text().and_then(parse_load) };
        self.engine.put_utilization(out, now, load);
        self.devfreq.put(out, asleep);
        Ok(())
    }
}
