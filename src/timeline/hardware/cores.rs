//! What each CPU is, and which throttles reach it.

use std::collections::BTreeMap;

use crate::model::{SYSTEM, quantities as q};
use crate::timeline::{History, Track};

#[derive(Clone, Debug, Default)]
pub struct Core<'a> {
    /// Such as `Cortex-X3`; may be empty.
    pub name: &'a str,
    pub policy: &'a str,
    pub package: &'a str,
    pub capacity: Option<f64>,
    pub max_frequency: Option<f64>,
    pub frequency: Option<&'a Track>,
    pub limit: Option<&'a Track>,
    pub busy: Option<&'a Track>,
}

impl Core<'_> {
    pub fn is_part_of(&self, component: &str) -> bool {
        component == self.policy || component == self.package || component == SYSTEM
    }
}

impl History {
    /// By CPU number.
    pub fn cores(&self) -> BTreeMap<u32, Core<'_>> {
        let mut cores = BTreeMap::<u32, Core>::new();
        let mut cpus: Vec<&str> = self.tracks(&q::CPU_INFO).into_iter().map(|([cpu, ..], _)| cpu).collect();
        cpus.extend(self.tracks(&q::CPU_BUSY).into_iter().map(|([cpu], _)| cpu));
        for (cpu, number) in cpus.into_iter().filter_map(|cpu| Some((cpu, cpu.parse().ok()?))) {
            cores.entry(number).or_insert_with(|| Core {
                capacity: self.track(&q::CPU_CAPACITY, [cpu]).and_then(Track::latest),
                max_frequency: self.track(&q::CPU_FREQUENCY_MAX, [cpu]).and_then(Track::latest),
                frequency: self.track(&q::CPU_FREQUENCY, [cpu]),
                limit: self.track(&q::CPU_FREQUENCY_LIMIT, [cpu]),
                busy: self.track(&q::CPU_BUSY, [cpu]),
                ..Core::default()
            });
        }
        for ([cpu, policy, name], _) in self.tracks(&q::CPU_INFO) {
            if let Some(core) = cpu.parse().ok().and_then(|number: u32| cores.get_mut(&number)) {
                (core.policy, core.name) = (policy, name);
            }
        }
        for ([cpu, package], _) in self.tracks(&q::CPU_PACKAGE) {
            if let Some(core) = cpu.parse().ok().and_then(|number: u32| cores.get_mut(&number)) {
                core.package = package;
            }
        }
        cores
    }
}
