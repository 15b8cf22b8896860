//! `/proc/cpuinfo`: the last resort for a core's name and clock.

use std::collections::BTreeMap;
use std::time::Duration;

use super::topology::{MOST_CPUS, Online};
use crate::hardware::{Host, Node, Stopwatch};
use crate::model::quantities::{CPU_CYCLES, CPU_FREQUENCY, CPU_FREQUENCY_SOURCE};
use crate::model::units::{Count, Hertz, Present, Unit};
use crate::model::{Readings, Signal, Time};

/// The file is long, and without cpufreq its clocks hardly move.
const PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Processor {
    pub implementer: Option<u32>,
    pub part: Option<u32>,
    pub model: Option<String>,
    clock: Option<Hertz>,
}

pub fn read(procfs: &Node) -> BTreeMap<u32, Processor> {
    let content = procfs.snapshot("cpuinfo").unwrap_or_default();
    let (mut processors, mut current) = (BTreeMap::<u32, Processor>::new(), None);
    for (key, value) in String::from_utf8_lossy(&content).lines().filter_map(|line| line.split_once(':')) {
        let (key, value) = (key.trim(), value.trim());
        if key == "processor" {
            current = value.parse().ok().filter(|cpu| *cpu < MOST_CPUS);
        }
        let Some(processor) = current.map(|cpu| processors.entry(cpu).or_default()) else { continue };
        let hexadecimal = || u32::from_str_radix(value.trim_start_matches("0x"), 16).ok();
        match key {
            "CPU implementer" => processor.implementer = hexadecimal(),
            "CPU part" => processor.part = hexadecimal(),
            "model name" => processor.model = Some(value.to_owned()),
            "cpu MHz" => processor.clock = value.parse().ok().map(|megahertz: f64| Hertz((megahertz * 1e6).round())),
            _ => {}
        }
    }
    processors
}

/// Clocks on a machine without cpufreq, such as a virtual one.
pub struct NominalClocks {
    procfs: Node,
    source: Signal<Present>,
    due: Time,
    stopwatch: Stopwatch,
    clocks: Vec<(u32, Signal<Hertz>, Signal<Count>, Hertz)>,
}

impl NominalClocks {
    pub fn new(host: &Host) -> Self {
        host.advise(
            "There is no cpufreq, as in most virtual machines: clocks are nominal at best, and limits cannot be seen",
            "run the exporter on the host, or load the CPU's cpufreq driver",
        );
        let (due, stopwatch, clocks) = Default::default();
        Self { procfs: host.proc(""), source: CPU_FREQUENCY_SOURCE.of(["cpuinfo"]), due, stopwatch, clocks }
    }

    pub fn put(&mut self, out: &mut Readings, now: Time, online: &Online) {
        if now >= self.due {
            self.due = now + PERIOD;
            let clock = |(cpu, processor): (u32, Processor)| {
                let clock = processor.clock.filter(|clock| clock.0 > 0.0 && clock.is_possible())?;
                Some((cpu, CPU_FREQUENCY.of([&cpu.to_string()]), CPU_CYCLES.of([&cpu.to_string()]), clock))
            };
            self.clocks = read(&self.procfs).into_iter().filter_map(clock).collect();
        }
        out.put(&self.source, (!self.clocks.is_empty()).then_some(Present));
        let elapsed = self.stopwatch.lap(now);
        for (_, frequency, cycles, clock) in self.clocks.iter().filter(|(cpu, ..)| online.has(*cpu)) {
            out.put(frequency, *clock);
            out.put(cycles, Count((clock.0 * elapsed).round()));
        }
    }
}
