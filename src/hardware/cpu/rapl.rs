//! Energy and power limits of Intel and AMD processors.

use std::time::Duration;

use crate::hardware::{Attribute, Counter, Driver, Host, Node, Source, Sources, sources};
use crate::model::quantities::{CPU_ENERGY, CPU_POWER_LIMIT};
use crate::model::units::{Joules, Watts};
use crate::model::{Readings, Signal, Time};

/// Once a second also keeps the counter too coarse to spy on other programs with.
pub static DRIVER: Driver =
    Driver::new("rapl", "Energy and power limits of x86 processors", discover).every(Duration::from_secs(1));

fn discover(host: &Host) -> Sources {
    let zones = host.sys("class/powercap").children().into_iter().filter(|zone| zone.name().starts_with("intel-rapl"));
    sources(zones.filter_map(|zone| RaplZone::new(&zone)))
}

struct RaplZone {
    energy: Attribute,
    counter: Counter,
    signal: Signal<Joules>,
    limits: Vec<(Attribute, Signal<Watts>)>,
}

impl RaplZone {
    fn new(folder: &Node) -> Option<Self> {
        let name = folder.text("name")?;
        let limit = |index: u32| {
            let file = folder.open(format!("constraint_{index}_power_limit_uw")).found()?;
            let constraint = folder.text(format!("constraint_{index}_name")).unwrap_or_else(|| index.to_string());
            Some((file.every(Duration::from_secs(2)), CPU_POWER_LIMIT.of([folder.name(), &name, &constraint])))
        };
        // This one repeats the package's energy. Its limits are its own, and on a laptop often the lower.
        let repeats = folder.name().starts_with("intel-rapl-mmio");
        let zone = Self {
            energy: if repeats { Attribute::default() } else { folder.open("energy_uj") },
            counter: folder.number("max_energy_range_uj").map(Counter::wrapping_at).unwrap_or_default(),
            signal: CPU_ENERGY.of([folder.name(), &name]),
            limits: (0..8).map_while(limit).collect(),
        };
        (zone.energy.exists() || !zone.limits.is_empty()).then_some(zone)
    }
}

impl Source for RaplZone {
    fn sample(&mut self, _: Time, out: &mut Readings) -> anyhow::Result<()> {
        let increase = self.counter.increase(self.energy.number());
        out.put(&self.signal, increase.map(|microjoules| Joules(microjoules as f64 / 1e6)));
        for (file, signal) in &mut self.limits {
            out.put(signal, file.scaled(1e-6).filter(|watts| *watts > 0.0).map(Watts));
        }
        Ok(())
    }
}
