//! CPUs: what they are, how busy, how fast, and whether they are held back.

mod busy;
mod cores;
mod cpuinfo;
mod governor;
mod policy;
pub mod pressure;
pub mod rapl;
pub mod topology;
mod turbo;
pub mod x86_throttle;

use self::busy::BusyTimes;
use self::cores::CoreNames;
use self::cpuinfo::NominalClocks;
use self::policy::Policies;
use self::topology::{Online, cpu_folder, read_list};
use super::{Driver, Host, Source, Sources, sources};
use crate::model::quantities::{CPU_CAPACITY, CPU_INFO, CPU_OFFLINE, CPU_PACKAGE};
use crate::model::units::{Present, Ratio};
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver = Driver::new("cpu", "Clock, limit, busy time and kind of each CPU", discover);

fn discover(host: &Host) -> Sources {
    let base = host.sys("devices/system/cpu");
    // First, since the first accesses are repeated most often: an offline CPU hides its files.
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
        online: Online::new(base.open("online")),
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
