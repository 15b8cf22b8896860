//! FPGAs: the state that their manager reports, and the power and alarms of DFL cards, whose temperature comes from
//! the `hwmon` collector. Busy time comes from OpenCL events, since no FPGA driver counts it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::hardware::{Attribute, Driver, Host, Node, Source, Sources, Throttles, sources};
use crate::model::ThrottleReason::{Power, Thermal};
use crate::model::quantities::{DEVICE_ALARM, DEVICE_INFO, DEVICE_POWER, DEVICE_POWER_LIMIT, FPGA_ERROR, FPGA_STATE};
use crate::model::units::{Present, Watts};
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("fpga", "FPGAs: programming state, and DFL power and alarms", discover);

const SLOW_PERIOD: Duration = Duration::from_secs(1);
/// A DFL card slows down at each `max` threshold, and all but stops at each `crit`.
const ALARMS: [(&str, &str, ThrottleReason); 4] = [
    ("temp1_max_alarm", "temperature_max", Thermal),
    ("temp1_crit_alarm", "temperature_critical", Thermal),
    ("power1_max_alarm", "power_max", Power),
    ("power1_crit_alarm", "power_critical", Power),
];

#[derive(Default)]
struct FpgaFolders {
    manager: Option<Node>,
    chips: Vec<Node>,
}

fn discover(host: &Host) -> Sources {
    let mut cards = BTreeMap::<String, FpgaFolders>::new();
    for (_, manager) in host.sys("class/fpga_manager").numbered("fpga", "state") {
        let device = manager.join("device").resolve().unwrap_or_else(|| manager.clone());
        cards.entry(card_id(&device)).or_default().manager.get_or_insert(manager);
    }
    let platform = host.sys("bus/platform/devices").children();
    for engine in platform.iter().filter(|device| device.name().starts_with("dfl-fme.")).filter_map(Node::resolve) {
        let chips = engine.join("hwmon").numbered("hwmon", "name").into_iter().map(|(_, chip)| chip);
        cards.entry(card_id(&engine)).or_default().chips.extend(chips);
    }
    sources(cards.into_iter().map(|(id, parts)| Fpga::new(id, &parts)))
}

/// A card's manager and sensors are separate devices below its PCI function.
fn card_id(device: &Node) -> String {
    let above = std::iter::successors(Some(device.clone()), Node::parent);
    let mut functions = above.take_while(|node| node.name() != "devices").filter(|node| node.name().contains(':'));
    functions.find_map(|node| node.uevent("PCI_SLOT_NAME")).unwrap_or_else(|| device.device_id())
}

struct Fpga {
    id: String,
    info: Signal<Present>,
    state: Attribute,
    errors: Attribute,
    power: [(Signal<Watts>, Attribute); 2],
    alarms: Vec<(ThrottleReason, Signal<bool>, Attribute)>,
    throttles: Throttles,
}

impl Fpga {
    fn new(id: String, parts: &FpgaFolders) -> Self {
        let manager = parts.manager.as_ref();
        let of_manager = |file| manager.map(|manager| manager.open(file)).unwrap_or_default();
        let sensor = |file| parts.chips.iter().find_map(|chip| chip.open(file).found()).unwrap_or_default();
        let driver = if parts.chips.is_empty() { "fpga_manager" } else { "dfl" };
        let model = manager.and_then(|manager| manager.text("name")).unwrap_or_default();
        Self {
            info: DEVICE_INFO.of([&id, "fpga", driver, &model]),
            state: of_manager("state"),
            errors: of_manager("status").every(SLOW_PERIOD),
            power: [
                (DEVICE_POWER.of([&id]), sensor("power1_input")),
                (DEVICE_POWER_LIMIT.of([&id]), sensor("power1_max").every(SLOW_PERIOD)),
            ],
            alarms: ALARMS.map(|(file, name, reason)| (reason, DEVICE_ALARM.of([&id, name]), sensor(file))).into(),
            throttles: Throttles::new(&id, &[Thermal, Power]),
            id,
        }
    }
}

impl Source for Fpga {
    fn sample(&mut self, _now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        if let Some(state) = self.state.text() {
            out.put(&FPGA_STATE.of([&self.id, state]), Present);
        }
        for error in self.errors.text().unwrap_or_default().lines() {
            out.put(&FPGA_ERROR.of([&self.id, error]), Present);
        }
        for (signal, file) in &mut self.power {
            out.put(signal, file.scaled(1e-6).map(Watts));
        }
        let (mut thermal, mut power) = (None, None);
        for (reason, signal, file) in &mut self.alarms {
            let raised = file.flag();
            out.put(signal, raised);
            let active = if *reason == Thermal { &mut thermal } else { &mut power };
            *active = raised.max(*active);
        }
        self.throttles.put_each(out, |reason| if reason == Thermal { thermal } else { power });
        Ok(())
    }
}
