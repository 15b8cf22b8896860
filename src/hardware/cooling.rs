//! Cooling devices, and what each one slows.

use std::time::Duration;

use super::cpu::topology::policy_of;
use super::{Attribute, Host, Node};
use crate::model::ThrottleReason;

/// What a cooling device acts on, as far as its type tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CoolingTarget {
    /// The clock of this CPU's policy, or its idle time.
    Cpu(u32),
    /// The clock of a CPU that it does not name.
    SomeCpu,
    /// The idle time of every CPU.
    AllCpus,
    Device(String),
    /// The clock of a devfreq device that it does not name.
    SomeDevice,
    /// A fan, a charger or a backlight: nothing runs slower.
    Other,
}

pub struct CoolingDevice {
    pub node: Node,
    pub kind: String,
    pub target: CoolingTarget,
}

impl CoolingDevice {
    pub fn all(host: &Host) -> Vec<Self> {
        let nodes = host.sys("class/thermal").numbered("cooling_device", "type");
        let describe = |(_, node): (u32, Node)| {
            let kind = node.text("type")?;
            Some(Self { target: target(&node, &kind), node, kind })
        };
        nodes.into_iter().filter_map(describe).collect()
    }

    /// ACPI has a device for each CPU, which are too many to read in every sample. A Dell's fans are asked of the BIOS.
    pub fn state(&self) -> Attribute {
        let is_costly = self.kind == "Processor" || self.kind.starts_with("dell-smm");
        let period = if is_costly { Duration::from_secs(2) } else { Duration::ZERO };
        self.node.open("cur_state").every(period)
    }

    /// What it slows, if it says.
    pub fn component(&self) -> Option<String> {
        match &self.target {
            CoolingTarget::Cpu(cpu) => Some(policy_of(self.node.host(), *cpu)),
            CoolingTarget::AllCpus => Some("system".into()),
            CoolingTarget::Device(device) => Some(device.clone()),
            CoolingTarget::SomeCpu | CoolingTarget::SomeDevice | CoolingTarget::Other => None,
        }
    }
}

fn target(node: &Node, kind: &str) -> CoolingTarget {
    let cpu = |name: &str| name.strip_prefix("cpu")?.parse().ok().map(CoolingTarget::Cpu);
    match kind.split_once('-') {
        Some(("cpufreq" | "idle", name)) => cpu(name).unwrap_or(CoolingTarget::Other),
        Some(("devfreq", name)) => CoolingTarget::Device(name.to_owned()),
        Some(("thermal", name)) if name.starts_with("cpufreq-") => CoolingTarget::SomeCpu,
        Some(("thermal", name)) if name.starts_with("devfreq-") => CoolingTarget::SomeDevice,
        None if kind == "intel_powerclamp" => CoolingTarget::AllCpus,
        None if kind == "Processor" => {
            let mut links = ["device/physical_node", "device"].into_iter();
            links.find_map(|link| cpu(node.join(link).resolve()?.name())).unwrap_or(CoolingTarget::SomeCpu)
        }
        _ => CoolingTarget::Other,
    }
}

/// The cooling devices that can slow one clock.
#[derive(Default)]
pub struct Cooling {
    named: Vec<Attribute>,
    /// Those that might act on this clock or on another.
    unnamed: Vec<Attribute>,
}

impl Cooling {
    /// For the device with this `device` label.
    pub fn of_device(host: &Host, device: &str) -> Self {
        let is_named = |target: &CoolingTarget| matches!(target, CoolingTarget::Device(name) if name == device);
        Self::among(&CoolingDevice::all(host), is_named, Some(CoolingTarget::SomeDevice))
    }

    pub fn among(
        devices: &[CoolingDevice],
        is_named: impl Fn(&CoolingTarget) -> bool,
        unnamed: Option<CoolingTarget>,
    ) -> Self {
        let states = |wanted: &dyn Fn(&CoolingTarget) -> bool| -> Vec<_> {
            let devices = devices.iter().filter(|device| wanted(&device.target));
            devices.filter_map(|device| device.state().found()).collect()
        };
        let named = states(&is_named);
        let unnamed = states(&|target| named.is_empty() && Some(target) == unnamed.as_ref());
        Self { named, unnamed }
    }

    /// `Thermal` while the kernel cools this clock: what `ClockState::throttle_state` takes as the stated reason.
    pub fn reason(&mut self) -> Option<ThrottleReason> {
        self.named.iter_mut().any(|state| state.flag() == Some(true)).then_some(ThrottleReason::Thermal)
    }

    /// Also counts a cooling device that names no clock, if its state is the number of steps by which the limit
    /// of this one is lowered.
    pub fn reason_for(&mut self, steps_down: usize) -> Option<ThrottleReason> {
        let by_unnamed = steps_down > 0 && self.unnamed_states().contains(&steps_down);
        self.reason().or(by_unnamed.then_some(ThrottleReason::Thermal))
    }

    /// Of those that are on.
    pub fn unnamed_states(&mut self) -> Vec<usize> {
        self.unnamed.iter_mut().filter_map(Attribute::number).filter(|state| *state > 0).collect()
    }

    /// The limit has moved, so states that are read seldom are out of date.
    pub fn expire(&mut self) {
        self.named.iter_mut().chain(&mut self.unnamed).for_each(Attribute::expire);
    }
}
