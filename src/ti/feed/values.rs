//! What the feed has said of the board, for as long as that holds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::nodes::Graphs;
use crate::limits::Limit;
use crate::model::quantities::{
    DEVICE_BUSY, DEVICE_UTILIZATION, TEMPERATURE, TI_DDR_PEAK, TI_DDR_RATE, TI_POINT_MEAN, TI_POINT_RATE,
    TI_TASK_UTILIZATION,
};
use crate::model::units::{PerSecond, Ratio, Seconds};
use crate::model::{Key, Kind, Readings, Time};
use crate::ti::capacity::{Goal, Work};
use crate::ti::console::{self, ConsoleRecord};
use crate::ti::publish::{self, ENGINE};
use crate::ti::{Soc, TiCore};

const MAX_SERIES: usize = 2048;
/// A core has at most 40 tasks, so a longer run of task lines is several reports with the rest filtered out.
const MAX_TASKS: usize = 40;

pub struct FeedValues {
    goal: Goal,
    timeout: Duration,
    last_record: Option<Time>,
    /// Every core ever listed: one that drops out must not change which SoC this seems to be.
    cores: BTreeSet<TiCore>,
    loads: BTreeMap<TiCore, (Time, Ratio)>,
    held: HashMap<Key, (Time, f64)>,
    graphs: Graphs,
    /// The task lines of one core since the last line of another kind.
    task_list: Vec<(TiCore, String, Ratio)>,
    hwas: BTreeSet<String>,
    /// Within a list of hardware accelerators, those that it has yet to name.
    unlisted_hwas: BTreeSet<String>,
}

impl FeedValues {
    pub fn new(goal: Goal, timeout: Duration) -> Self {
        let (last_record, cores, loads, held, graphs, task_list, hwas, unlisted_hwas) = Default::default();
        Self { goal, timeout, last_record, cores, loads, held, graphs, task_list, hwas, unlisted_hwas }
    }

    pub fn last_record(&self) -> Option<Time> {
        self.last_record
    }

    pub fn apply(&mut self, at: Time, record: ConsoleRecord) {
        self.last_record = Some(at);
        let mut readings = Readings::default();
        let out = &mut readings;
        if !matches!(record, ConsoleRecord::Hwa { .. }) {
            for idle in std::mem::take(&mut self.unlisted_hwas) {
                self.put_hwa(out, at, &idle, Ratio(0.0), PerSecond(0.0));
            }
        }
        if !matches!(record, ConsoleRecord::Task { .. }) {
            self.task_list.clear();
        }
        match record {
            ConsoleRecord::Load { core, total, interrupts } => {
                self.cores.insert(core);
                let last = self.loads.insert(core, (at, total)).map(|(then, _)| then);
                self.put_busy(out, core.name(), total, last, at);
                publish::interrupts(out, core, interrupts);
            }
            ConsoleRecord::Task { core, name, load } => self.put_task(out, core, name, load),
            ConsoleRecord::Heap { core, name, size, free } => publish::heap(out, core, &name, size, free),
            ConsoleRecord::HwaHeading => self.unlisted_hwas = self.hwas.clone(),
            ConsoleRecord::Hwa { name, load, pixels } => {
                self.put_hwa(out, at, &name, load, pixels);
                self.unlisted_hwas.remove(&name);
                if self.hwas.len() < MAX_SERIES / 32 {
                    self.hwas.insert(name);
                }
            }
            ConsoleRecord::Ddr { direction, mean, peak } => {
                out.put(&TI_DDR_RATE.of([direction.name()]), mean);
                out.put(&TI_DDR_PEAK.of([direction.name()]), peak);
            }
            ConsoleRecord::Graph { name, executions } => {
                self.graphs.update_graph(at, at - self.timeout, name, executions)
            }
            ConsoleRecord::Node { name, timing } => self.graphs.update_node(at, at - self.timeout, name, timing),
            ConsoleRecord::PointTime { name, timing } => out.put(&TI_POINT_MEAN.of([&name]), timing.mean),
            ConsoleRecord::PointRate { name, rate } => out.put(&TI_POINT_RATE.of([&name]), rate),
            ConsoleRecord::Temperature { zone, name, value } => {
                out.put(&TEMPERATURE.of([&format!("ti/{zone}"), &name]), value)
            }
        }
        self.hold(at, &readings);
    }

    /// A load is the average since the report before.
    fn put_busy(&self, out: &mut Readings, device: &str, load: Ratio, last: Option<Time>, at: Time) {
        let window = last.map(|last| at.since(last)).filter(|window| *window <= self.timeout).unwrap_or_default();
        out.put(&DEVICE_BUSY.of([device, ENGINE]), Seconds(load.0 * window.as_secs_f64()));
    }

    fn put_hwa(&self, out: &mut Readings, at: Time, name: &str, load: Ratio, pixels: PerSecond) {
        let last = self.held.get(DEVICE_UTILIZATION.of([name, ENGINE]).key()).map(|(then, _)| *then);
        self.put_busy(out, name, load, last, at);
        publish::hwa(out, name, load, pixels);
    }

    /// Tasks of one name are summed.
    fn put_task(&mut self, out: &mut Readings, core: TiCore, name: String, load: Ratio) {
        if self.task_list.len() == MAX_TASKS || self.task_list.first().is_some_and(|(listed, ..)| *listed != core) {
            self.task_list.clear();
        }
        let namesakes = self.task_list.iter().filter(|(_, listed, _)| *listed == name);
        let sum = namesakes.fold(load.0, |sum, (.., load)| sum + load.0);
        out.put(&TI_TASK_UTILIZATION.of([core.name(), &name]), Ratio(sum.min(1.0)));
        self.task_list.push((core, name, load));
    }

    fn hold(&mut self, at: Time, readings: &Readings) {
        for reading in readings.as_slice() {
            if self.held.len() >= MAX_SERIES && !self.held.contains_key(&reading.key) {
                Limit::TiFeedSeries.refuse(1);
                continue;
            }
            let (then, value) = self.held.entry(reading.key.clone()).or_default();
            let carried = if reading.key.definition().kind == Kind::Increase { *value } else { 0.0 };
            (*then, *value) = (at, carried + reading.value);
        }
    }

    pub fn put(&mut self, now: Time, out: &mut Readings) {
        let fresh_from = now - self.timeout;
        self.loads.retain(|_, (at, _)| *at >= fresh_from);
        self.held.retain(|_, (at, _)| *at >= fresh_from);
        if self.last_record.is_none_or(|at| at < fresh_from) {
            return;
        }
        for (key, (_, value)) in &mut self.held {
            let is_increase = key.definition().kind == Kind::Increase;
            out.put_number(key, if is_increase { std::mem::take(value) } else { *value });
        }
        let soc = self.goal.soc.or_else(|| Soc::from_cores(self.cores.iter().copied()));
        soc.inspect(|soc| publish::soc(out, soc));
        self.graphs.put(fresh_from, soc, out);

        let points =
            self.held.iter().filter_map(|(key, (_, rate))| Some((key.labels_as(&TI_POINT_RATE)?[0], PerSecond(*rate))));
        let loads = self.loads.iter().map(|(core, (_, load))| (*core, *load));
        for work in Work::of_each_core(loads, self.graphs.work(fresh_from, soc), console::frame_rate(points)) {
            publish::core(out, soc, &self.goal, &work);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{FeedValues, Goal, MAX_SERIES, Readings, Time, console};

    struct Bench(FeedValues, Readings);

    fn time(seconds: f64) -> Time {
        Time(((100.0 + seconds) * 1e9) as u64)
    }

    impl Bench {
        fn new() -> Self {
            Self(FeedValues::new(Goal::default(), Duration::from_secs(10)), Readings::default())
        }

        fn feed(&mut self, seconds: f64, text: &str) -> &mut Self {
            console::parse(text).into_iter().for_each(|record| self.0.apply(time(seconds), record));
            self.1.clear();
            self.0.put(time(seconds), &mut self.1);
            self
        }

        fn value(&self, quantity: &str, label: &str) -> Option<f64> {
            let mut readings = self.1.as_slice().iter().filter(|reading| reading.key.definition().name == quantity);
            let reading = readings.find(|reading| reading.key.labels().iter().any(|own| **own == *label))?;
            Some((reading.value * 1e6).round() / 1e6)
        }
    }

    fn node(mean: u32, count: u32) -> String {
        format!("NODE: DSP_C7-1: net: avg = {mean} usecs, min/max = 1 / 99999 usecs, #executions = {count}\n")
    }

    #[test]
    fn each_value_expires_by_itself() {
        let mut bench = Bench::new();
        bench.feed(0.0, "CPU: c7x_1: TOTAL LOAD = 50. 0 %\nCPU: c7x_2: TOTAL LOAD = 10. 0 %");
        assert_eq!(bench.feed(2.0, "CPU: c7x_1: TOTAL LOAD = 25. 0 %").value("DEVICE_BUSY", "c7x_1"), Some(0.5));
        assert_eq!(bench.feed(11.0, "").value("DEVICE_UTILIZATION", "c7x_1"), Some(0.25));
        assert_eq!(bench.value("DEVICE_BUSY", "c7x_1"), Some(0.0));
        assert_eq!(bench.value("DEVICE_UTILIZATION", "c7x_2"), None);
        assert_eq!(bench.feed(13.0, "").1, Readings::default());
        assert_eq!(bench.feed(60.0, "CPU: c7x_1: TOTAL LOAD = 25. 0 %").value("DEVICE_BUSY", "c7x_1"), Some(0.0));
    }

    #[test]
    fn an_accelerator_that_is_left_out_is_idle() {
        let (heading, ddr) = ("HWA performance statistics,\n", "DDR: READ BW: AVG = 1 MB/s\n");
        let mut bench = Bench::new();
        bench.feed(0.0, &format!("{heading}HWA: VISS: LOAD = 20. 0 % ( 9 MP/s )\n{ddr}"));
        assert_eq!(bench.feed(1.0, heading).value("DEVICE_UTILIZATION", "viss"), Some(0.2));
        assert_eq!(bench.feed(1.0, ddr).value("DEVICE_UTILIZATION", "viss"), Some(0.0));
    }

    #[test]
    fn tasks_of_one_name_are_summed_within_a_report() {
        let report = "CPU: c7x_1: TOTAL LOAD = 9. 0 %\nCPU: c7x_1: TASK: TX: 1. 5 %\nCPU: c7x_1: TASK: TX: 2.50 %\n";
        assert_eq!(Bench::new().feed(0.0, &report.repeat(3)).value("TI_TASK_UTILIZATION", "TX"), Some(0.0355));
    }

    #[test]
    fn node_totals_become_increases_and_a_rate() {
        let mut bench = Bench::new();
        assert_eq!(bench.feed(0.0, &node(10_000, 100)).value("TI_NODE_EXECUTIONS", "net"), Some(100.0));
        assert_eq!(bench.value("TI_FRAME_RATE", "c7x_1"), None);
        assert_eq!(bench.feed(2.0, &node(15_000, 200)).value("TI_FRAME_RATE", "c7x_1"), Some(50.0));
        assert_eq!(bench.value("TI_NODE_BUSY", "net"), Some(2.0));
        let held_up = [250, 300, 350].map(|count| node(15_000, count)).concat();
        assert_eq!(bench.feed(5.0, &held_up).value("TI_FRAME_RATE", "c7x_1"), Some(50.0));
        assert_eq!(bench.feed(30.0, "").value("TI_NODE_EXECUTIONS", "net"), None);
        assert_eq!(bench.feed(40.0, &node(15_000, 360)).value("TI_NODE_EXECUTIONS", "net"), Some(10.0));
        assert_eq!(bench.feed(41.0, &node(10_000, 7)).value("TI_NODE_EXECUTIONS", "net"), Some(7.0));
        assert_eq!(bench.value("TI_NODE_BUSY", "net"), Some(0.07));
    }

    #[test]
    fn a_flood_of_names_is_bounded_and_costs_no_core_its_load() {
        let line = |n| format!("CPU: c7x_1: TASK: t{n}: 0. 1 %\n{}", node(1, 1).replace("net", &format!("n{n}")));
        let flood: String = (0..MAX_SERIES * 2).map(line).collect();
        let mut bench = Bench::new();
        bench.feed(0.0, &(flood + "CPU: c7x_1: TOTAL LOAD = 9. 0 %"));
        assert!(bench.1.as_slice().len() < MAX_SERIES * 2);
        assert_eq!(bench.value("DEVICE_UTILIZATION", "c7x_1"), Some(0.09));
    }
}
