//! Busy time, from `/proc/stat`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::topology::{MOST_CPUS, Online};
use crate::hardware::{Attribute, Counter, Host};
use crate::model::quantities::CPU_BUSY;
use crate::model::units::Seconds;
use crate::model::{Readings, Signal, Time};

/// The kernel adds up every interrupt of every CPU for each read, so large machines are read less often.
const PERIOD_PER_CPU: Duration = Duration::from_millis(4);
const LONGEST_PERIOD: Duration = Duration::from_secs(1);

/// Each CPU's number and busy ticks. The procfs crate drops the numbers, which matter once a CPU is offline.
fn parse(text: &str) -> impl Iterator<Item = (u32, u64)> {
    text.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("cpu")?.split_once(' ')?;
        let cpu = name.parse().ok().filter(|cpu| *cpu < MOST_CPUS)?;
        let mut ticks = rest.split_ascii_whitespace().map(|field| field.parse::<u64>().ok());
        let [user, nice, system, _idle, _iowait, irq, softirq] = std::array::from_fn(|_| ticks.next().flatten());
        Some((cpu, [user, nice, system, irq, softirq].into_iter().try_fold(0u64, |sum, part| sum.checked_add(part?))?))
    })
}

pub fn listed_cpus(host: &Host) -> Vec<u32> {
    let content = host.proc("").snapshot("stat").unwrap_or_default();
    parse(&String::from_utf8_lossy(&content)).map(|(cpu, _)| cpu).collect()
}

pub struct BusyTimes {
    file: Attribute,
    period: Duration,
    due: Time,
    /// By number.
    cpus: Vec<BusyTime>,
}

struct BusyTime {
    number: u32,
    signal: Signal<Seconds>,
    counter: Counter,
    /// Ticks not yet put; `None` if the last read lacked this CPU.
    pending: Option<u64>,
}

impl BusyTimes {
    pub fn new(host: &Host, cpus: &BTreeSet<u32>) -> Self {
        let cpu = |&number: &u32| BusyTime {
            number,
            signal: CPU_BUSY.of([&number.to_string()]),
            counter: Counter::default(),
            pending: None,
        };
        let period = (PERIOD_PER_CPU * cpus.len() as u32).min(LONGEST_PERIOD);
        let period = period.saturating_sub(host.settings().interval / 2);
        Self { file: host.proc("").open("stat"), period, due: Time(0), cpus: cpus.iter().map(cpu).collect() }
    }

    pub fn put(&mut self, out: &mut Readings, now: Time, online: &Online) {
        if now >= self.due {
            self.due = now + self.period;
            self.cpus.iter_mut().for_each(|cpu| cpu.pending = None);
            for (number, ticks) in parse(self.file.text().unwrap_or_default()) {
                if let Ok(index) = self.cpus.binary_search_by_key(&number, |cpu| cpu.number) {
                    self.cpus[index].pending = self.cpus[index].counter.increase(Some(ticks));
                }
            }
        }
        let ticks_per_second = procfs::ticks_per_second() as f64;
        for cpu in self.cpus.iter_mut().filter(|cpu| online.has(cpu.number)) {
            let ticks = cpu.pending.as_mut().map(std::mem::take);
            out.put(&cpu.signal, ticks.map(|ticks| Seconds(ticks as f64 / ticks_per_second)));
        }
    }
}
