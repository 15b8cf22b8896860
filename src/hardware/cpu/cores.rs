//! What kind of core each CPU is.

use std::collections::{BTreeMap, BTreeSet};

use super::cpuinfo::{self, Processor};
use super::topology::{cpu_folder, read_list};
use crate::hardware::Host;

/// Implementer, part and name. Implementers reuse each other's part numbers.
#[rustfmt::skip]
const ARM_CORES: &[(u32, u32, &str)] = &[
    (0x41, 0xc05, "Cortex-A5"), (0x41, 0xc07, "Cortex-A7"), (0x41, 0xc08, "Cortex-A8"), (0x41, 0xc09, "Cortex-A9"),
    (0x41, 0xc0e, "Cortex-A17"), (0x41, 0xc0f, "Cortex-A15"), (0x41, 0xd03, "Cortex-A53"), (0x41, 0xd04, "Cortex-A35"),
    (0x41, 0xd05, "Cortex-A55"), (0x41, 0xd46, "Cortex-A510"), (0x41, 0xd80, "Cortex-A520"), (0x41, 0xd88, "Cortex-A520AE"),
    (0x41, 0xd07, "Cortex-A57"), (0x41, 0xd08, "Cortex-A72"), (0x41, 0xd09, "Cortex-A73"), (0x41, 0xd0a, "Cortex-A75"),
    (0x41, 0xd0b, "Cortex-A76"), (0x41, 0xd0e, "Cortex-A76AE"), (0x41, 0xd0d, "Cortex-A77"), (0x41, 0xd41, "Cortex-A78"),
    (0x41, 0xd42, "Cortex-A78AE"), (0x41, 0xd4b, "Cortex-A78C"), (0x41, 0xd47, "Cortex-A710"), (0x41, 0xd4d, "Cortex-A715"),
    (0x41, 0xd81, "Cortex-A720"), (0x41, 0xd89, "Cortex-A720AE"), (0x41, 0xd87, "Cortex-A725"), (0x41, 0xd44, "Cortex-X1"),
    (0x41, 0xd4c, "Cortex-X1C"), (0x41, 0xd48, "Cortex-X2"), (0x41, 0xd4e, "Cortex-X3"), (0x41, 0xd82, "Cortex-X4"),
    (0x41, 0xd85, "Cortex-X925"), (0x41, 0xd8a, "C1-Nano"), (0x41, 0xd8b, "C1-Pro"), (0x41, 0xd90, "C1-Premium"),
    (0x41, 0xd8c, "C1-Ultra"), (0x41, 0xd0c, "Neoverse-N1"), (0x41, 0xd49, "Neoverse-N2"), (0x41, 0xd8e, "Neoverse-N3"),
    (0x41, 0xd40, "Neoverse-V1"), (0x41, 0xd4f, "Neoverse-V2"), (0x41, 0xd84, "Neoverse-V3"), (0x41, 0xd83, "Neoverse-V3AE"),
    (0x51, 0x201, "Kryo"), (0x51, 0x205, "Kryo"), (0x51, 0x211, "Kryo"), (0x51, 0x800, "Kryo 2xx Gold"),
    (0x51, 0x801, "Kryo 2xx Silver"), (0x51, 0x802, "Kryo 3xx Gold"), (0x51, 0x803, "Kryo 3xx Silver"), (0x51, 0x804, "Kryo 4xx Gold"),
    (0x51, 0x805, "Kryo 4xx Silver"), (0x51, 0xc00, "Falkor"), (0x51, 0x001, "Oryon"), (0x51, 0x002, "Oryon"),
    (0x48, 0xd01, "TSV110"), (0x48, 0xd02, "HIP09"), (0x48, 0xd06, "HIP12"), (0x48, 0xd40, "Cortex-A76"),
    (0x4e, 0x003, "Denver"), (0x4e, 0x004, "Carmel"), (0x4e, 0x010, "Olympus"), (0xc0, 0xac3, "AmpereOne"),
    (0xc0, 0xac4, "AmpereOne AC04"), (0x46, 0x001, "A64FX"), (0x6d, 0xd49, "Cobalt 100"),
];

/// The performance monitors of Intel's hybrid chips; the most specific first.
const INTEL_CORES: [(&str, &str); 3] = [("cpu_lowpower", "LP E-core"), ("cpu_atom", "E-core"), ("cpu_core", "P-core")];

pub struct CoreNames {
    host: Host,
    hybrid: Vec<(BTreeSet<u32>, &'static str)>,
    cpuinfo: Option<BTreeMap<u32, Processor>>,
}

impl CoreNames {
    pub fn new(host: &Host) -> Self {
        let members = |(monitor, name)| Some((read_list(&host.sys("devices").join(monitor), "cpus")?, name));
        Self { host: host.clone(), hybrid: INTEL_CORES.into_iter().filter_map(members).collect(), cpuinfo: None }
    }

    /// Empty if nothing says.
    pub fn of(&mut self, cpu: u32) -> String {
        if let Some((_, name)) = self.hybrid.iter().find(|(cpus, _)| cpus.contains(&cpu)) {
            return (*name).to_owned();
        }
        let midr = cpu_folder(&self.host, cpu).text("regs/identification/midr_el1");
        if let Some(midr) = midr.and_then(|text| u32::from_str_radix(text.trim_start_matches("0x"), 16).ok()) {
            return arm_name(midr >> 24, (midr >> 4) & 0xfff);
        }
        match self.cpuinfo.get_or_insert_with(|| cpuinfo::read(&self.host.proc(""))).get(&cpu) {
            Some(Processor { implementer: Some(implementer), part: Some(part), .. }) => arm_name(*implementer, *part),
            processor => processor.and_then(|processor| processor.model.clone()).unwrap_or_default(),
        }
    }
}

fn arm_name(implementer: u32, part: u32) -> String {
    let known = ARM_CORES.iter().find(|core| (core.0, core.1) == (implementer, part));
    known.map_or_else(|| format!("Arm {implementer:#04x}:{part:#05x}"), |core| core.2.to_owned())
}
