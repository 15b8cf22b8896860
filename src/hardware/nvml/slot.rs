//! NVIDIA's GPUs as the kernel sees them, which tells whether one sleeps without waking it.

use std::time::Duration;

use crate::hardware::{Host, Node, SleepGuard, SleepState};

/// The driver keeps its own idle timer, and does not show it.
const TIME_TO_SLEEP: Duration = Duration::from_secs(15);

pub struct Slot {
    pub id: String,
    pub sleep: SleepGuard,
    pub state: SleepState,
}

impl Slot {
    pub fn all(host: &Host) -> Vec<Self> {
        let bound = host.sys("bus/pci/drivers/nvidia").children();
        bound.iter().filter(|entry| entry.name().contains(':')).map(Self::new).collect()
    }

    fn new(device: &Node) -> Self {
        let id = device.device_id();
        let report = || device.host().proc("driver/nvidia/gpus").join(&id).snapshot("power");
        let is_asleep = || device.snapshot("power/runtime_status").is_some_and(|status| status.starts_with(b"suspend"));
        let can_sleep = device.text("power/control").as_deref() == Some("auto")
            && (is_asleep() || report().is_none_or(|report| has_runtime_d3(&String::from_utf8_lossy(&report))));
        Self { id, sleep: SleepGuard::with_delay(device, can_sleep.then_some(TIME_TO_SLEEP)), state: SleepState::Awake }
    }
}

fn has_runtime_d3(report: &str) -> bool {
    report.lines().any(|line| line.starts_with("Runtime D3 status") && line.contains("Enabled"))
}

/// Whether this process may open `count` GPUs. A container has all of the host's in sysfs, but only its own in `/dev`.
pub fn may_open(host: &Host, count: usize) -> bool {
    let is_open = |minor| {
        let node = host.proc(format!("self/root/dev/nvidia{minor}"));
        rustix::fs::access(node.path(), rustix::fs::Access::READ_OK).is_ok()
    };
    (0..count).all(is_open)
}
