//! CPUs: what they are, how busy, how fast, and whether they are held back.

mod busy;
mod cores;
mod cpuinfo;
mod policy;
pub mod pressure;
pub mod rapl;
pub mod x86_throttle;

use std::collections::BTreeSet;

use self::busy::BusyTimes;
use self::cores::CoreNames;
use self::cpuinfo::NominalClocks;
use self::policy::Policies;
use super::{Attribute, Driver, Host, Node, Source, Sources, sources};
use crate::model::quantities::{CPU_CAPACITY, CPU_INFO, CPU_OFFLINE, CPU_PACKAGE};
use crate::model::units::{Present, Ratio};
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver = Driver::new("cpu", "Clock, limit, busy time and kind of each CPU", discover);

/// More than Linux can be built for.
const MOST_CPUS: u32 = 16_384;

fn cpu_folder(host: &Host, cpu: u32) -> Node {
    host.sys(format!("devices/system/cpu/cpu{cpu}"))
}

/// The `component` that stands for this CPU's clock.
pub fn policy_of(host: &Host, cpu: u32) -> String {
    let folder = cpu_folder(host, cpu).join("cpufreq").resolve().filter(|folder| folder.name().starts_with("policy"));
    folder.map_or_else(|| format!("policy{cpu}"), |folder| folder.name().to_owned())
}

/// `0-3,6` or `0 1 2 3 6`.
fn parse_list(text: &str) -> Option<BTreeSet<u32>> {
    let mut cpus = BTreeSet::new();
    for range in text.split([',', ' ']).filter(|range| !range.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<u32>().ok()?..=last.parse().ok().filter(|last| *last < MOST_CPUS)?);
    }
    Some(cpus).filter(|cpus| !cpus.is_empty())
}

fn read_list(folder: &Node, file: &str) -> Option<BTreeSet<u32>> {
    parse_list(&folder.text(file)?)
}

fn discover(host: &Host) -> Sources {
    let base = host.sys("devices/system/cpu");
    // First, since the first looks are repeated most often: an offline CPU hides its files.
    let mut cpus = read_list(&base, "online").unwrap_or_default();
    cpus.extend(read_list(&base, "present").unwrap_or_default());
    let policies = Policies::discover(host, &cpus);
    cpus.extend(policies.cpus());
    cpus.extend(busy::listed_cpus(host));
    if cpus.is_empty() {
        return Sources::new();
    }

    let mut names = CoreNames::new(host);
    let capacities: Vec<Option<u32>> = cpus.iter().map(|cpu| cpu_folder(host, *cpu).number("cpu_capacity")).collect();
    let greatest = capacities.iter().flatten().max().copied().unwrap_or(1);
    let describe = |(&number, capacity): (&u32, &Option<u32>)| {
        let label = number.to_string();
        let package = cpu_folder(host, number).number::<u32>("topology/physical_package_id");
        Cpu {
            number,
            info: CPU_INFO.of([&label, policies.name_for(number), &names.of(number)]),
            offline: None,
            package: package.map(|package| CPU_PACKAGE.of([&label, &format!("package{package}")])),
            capacity: capacity.map(|own| (CPU_CAPACITY.of([&label]), Ratio(f64::from(own) / f64::from(greatest)))),
        }
    };
    sources([Cpus {
        cpus: cpus.iter().zip(&capacities).map(describe).collect(),
        online: Online { file: base.open("online"), ..Online::default() },
        busy: BusyTimes::new(host, &cpus),
        nominal: policies.is_empty().then(|| NominalClocks::new(host)),
        policies,
    }])
}

struct Cpus {
    cpus: Vec<Cpu>,
    online: Online,
    busy: BusyTimes,
    policies: Policies,
    nominal: Option<NominalClocks>,
}

struct Cpu {
    number: u32,
    info: Signal<Present>,
    offline: Option<Signal<Present>>,
    package: Option<Signal<Present>>,
    capacity: Option<(Signal<Ratio>, Ratio)>,
}

/// While the list cannot be read, every CPU counts as online.
#[derive(Default)]
struct Online {
    file: Attribute,
    text: String,
    by_number: Option<Vec<bool>>,
}

impl Online {
    fn refresh(&mut self) {
        let text = self.file.text().unwrap_or_default();
        if text != self.text {
            self.text = text.to_owned();
            let flags = |cpus: BTreeSet<u32>| Some((0..=*cpus.last()?).map(|cpu| cpus.contains(&cpu)).collect());
            self.by_number = parse_list(text).and_then(flags);
        }
    }

    fn has(&self, cpu: u32) -> bool {
        self.by_number.as_ref().is_none_or(|online| online.get(cpu as usize) == Some(&true))
    }
}

impl Source for Cpus {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        self.online.refresh();
        for cpu in &mut self.cpus {
            if !self.online.has(cpu.number) {
                out.put(cpu.offline.get_or_insert_with(|| CPU_OFFLINE.of([&cpu.number.to_string()])), Present);
                continue;
            }
            out.put(&cpu.info, Present);
            cpu.package.iter().for_each(|package| out.put(package, Present));
            cpu.capacity.iter().for_each(|(signal, capacity)| out.put(signal, *capacity));
        }
        self.policies.put(out, now, &self.online);
        self.nominal.iter_mut().for_each(|nominal| nominal.put(out, now, &self.online));
        self.busy.put(out, now, &self.online);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{prop_assert, proptest};

    use super::{MOST_CPUS, parse_list};

    #[test]
    fn lists_come_as_ranges_or_with_spaces() {
        assert_eq!(parse_list("0-2,6"), Some([0, 1, 2, 6].into()));
        assert_eq!(parse_list("0 1 2 6 "), Some([0, 1, 2, 6].into()));
        assert_eq!(parse_list("0-4294967295"), None);
    }

    proptest! {
        #[test]
        fn no_list_is_unbounded(text in "[0-9, -]{0,24}") {
            prop_assert!(parse_list(&text).is_none_or(|cpus| cpus.iter().all(|cpu| *cpu < MOST_CPUS)));
        }
    }
}
