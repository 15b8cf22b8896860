//! From the lines of a whole log to the answer.

use std::collections::BTreeMap;

use super::model::{Accelerator, CoreReport, Ddr, FullUnit, NodeReport, Sufficiency, TiReport};
use crate::model::statistics::median;
use crate::model::units::{PerSecond, Ratio};
use crate::ti::capacity::{Capacity, Goal, IDLE_BELOW, NodeWork, Placement, Work};
use crate::ti::console::{self, ConsoleParser, ConsoleRecord, DdrDirection, NodeName, Timing};
use crate::ti::{Soc, TiCore};

const MAX_NAMES: usize = 256;
/// Firmware's own tasks take up to this, whatever the frame rate.
pub(super) const HOUSEKEEPING: Ratio = Ratio(0.1);
/// A logged rate wanders by this share around the nominal one.
const SAME_RATE: f64 = 0.02;

#[derive(Default)]
pub struct TiLog {
    parser: ConsoleParser,
    loads: BTreeMap<TiCore, Samples>,
    hwas: BTreeMap<String, Samples>,
    points: BTreeMap<String, Samples>,
    ddr: BTreeMap<DdrDirection, Samples>,
    /// The last of each, since they are totals.
    nodes: BTreeMap<NodeName, Option<Timing>>,
    /// What only a live board shows: its SoC, and figures that go by each node's own rate.
    pub(super) soc: Option<&'static Soc>,
    pub(super) measured: BTreeMap<TiCore, Capacity>,
}

#[derive(Default)]
struct Samples(Vec<f64>);

impl Samples {
    fn median_from(&self, lowest: f64) -> Option<f64> {
        let values: Vec<f64> = self.0.iter().copied().filter(|value| *value >= lowest).collect();
        (!values.is_empty()).then(|| median(&values))
    }

    /// A log often begins before the application and ends after it, so readings below `idle` count only if all are.
    fn typical(&self, idle: f64) -> f64 {
        self.median_from(idle).or_else(|| self.median_from(0.0)).unwrap_or_default()
    }
}

fn keep<K: Ord, V: Default>(map: &mut BTreeMap<K, V>, key: K, update: impl FnOnce(&mut V)) {
    if map.len() < MAX_NAMES || map.contains_key(&key) {
        update(map.entry(key).or_default());
    }
}

impl TiLog {
    pub fn line(&mut self, line: &str) {
        let record = self.parser.line(line);
        self.add(record);
    }

    pub(super) fn add(&mut self, record: Option<ConsoleRecord>) {
        let push = |value| move |series: &mut Samples| series.0.push(value);
        match record {
            Some(ConsoleRecord::Load { core, total, .. }) => keep(&mut self.loads, core, push(total.0)),
            Some(ConsoleRecord::Hwa { name, load, .. }) => keep(&mut self.hwas, name, push(load.0)),
            Some(ConsoleRecord::PointRate { name, rate }) => keep(&mut self.points, name, push(rate.0)),
            Some(ConsoleRecord::Ddr { direction, mean, .. }) => keep(&mut self.ddr, direction, push(mean.0)),
            Some(ConsoleRecord::Node { name, timing }) if timing.executions > 0 => {
                keep(&mut self.nodes, name, |last| *last = Some(timing));
            }
            _ => {}
        }
    }

    /// `None` if the text holds no core's load and no node.
    pub fn answer(&self, goal: &Goal) -> Option<TiReport> {
        if self.loads.is_empty() && self.nodes.is_empty() {
            return None;
        }
        let soc = goal.soc.or(self.soc).or_else(|| Soc::from_cores(self.loads.keys().copied()));
        let timings = || self.nodes.iter().filter_map(|(name, timing)| Some((name, (*timing)?)));
        let loads = self.loads.iter().map(|(core, loads)| (*core, Ratio(loads.typical(IDLE_BELOW.0))));
        let node_work = timings().filter_map(|(name, timing)| {
            Some((TiCore::of_target(&name.target, soc)?, NodeWork { name: &name.node, mean: timing.mean, rate: None }))
        });
        let rates = self.points.iter().map(|(name, rates)| (&**name, PerSecond(rates.typical(f64::MIN_POSITIVE))));
        let logged_rate = console::frame_rate(rates);
        let work: Vec<_> = Work::of_each_core(loads, node_work, logged_rate).collect();
        let mut cores: Vec<_> = work.iter().map(|work| self.core_answer(goal, soc, work)).collect();
        cores.sort_by_key(|core| (!core.has_mma, core.verdict.is_none()));

        let accelerator =
            |(name, loads): (&String, &Samples)| Accelerator { device: name.clone(), load_ratio: loads.typical(0.0) };
        let node = |(name, timing): (&NodeName, Timing)| NodeReport {
            graph: name.graph.clone(),
            name: name.node.clone(),
            device: name.device(soc),
            executions: timing.executions,
            mean_seconds: timing.mean.0,
            min_seconds: timing.min.0,
            max_seconds: timing.max.0,
        };
        let accelerators: Vec<_> = self.hwas.iter().map(accelerator).collect();
        let mut limits = units(goal, goal.current_rate.or(logged_rate), &cores, &accelerators);
        let tightest = limits.first().cloned();
        limits.retain(|unit| unit.verdict >= Sufficiency::Tight);
        let verdicts = cores.iter().filter_map(|core| core.verdict).chain(limits.iter().map(|unit| unit.verdict));
        let traffic = |direction| self.ddr.get(&direction).map(|rates| rates.typical(0.0));
        Some(TiReport {
            soc: soc.map(|soc| soc.name),
            verdict: verdicts.max().unwrap_or(Sufficiency::Unknown),
            wanted_fps: goal.wanted_rate.map(|rate| rate.0),
            notes: notes(goal, logged_rate, &work, &cores),
            cores,
            limits,
            tightest,
            accelerators,
            nodes: timings().map(node).collect(),
            ddr: Ddr {
                read_bytes_per_second: traffic(DdrDirection::Read),
                write_bytes_per_second: traffic(DdrDirection::Write),
                max_bytes_per_second: soc.map(|soc| soc.ddr_max.0),
            },
        })
    }

    fn core_answer(&self, goal: &Goal, soc: Option<&Soc>, work: &Work) -> CoreReport {
        let is_dsp = work.core.is_dsp();
        let assessed = || if is_dsp { goal.assess(soc, work) } else { Capacity::default() };
        let capacity = self.measured.get(&work.core).copied().unwrap_or_else(assessed);
        let headroom = capacity.headroom.map(|headroom| headroom.0);
        let has_no_frames = goal.current_rate.or(work.frame_rate) == Some(PerSecond(0.0));
        let is_idle = work.nodes.is_empty()
            && work.load.is_some_and(|load| load < IDLE_BELOW || (has_no_frames && load <= HOUSEKEEPING));
        let loads = self.loads.get(&work.core).map_or(&[][..], |loads| &loads.0);
        let tops = |operations: Option<PerSecond>| operations.map(|operations| operations.0 / 1e12);
        CoreReport {
            device: work.core.name(),
            model: work.core.kind_and_model(soc).1,
            has_mma: work.core.has_mma(soc),
            verdict: is_dsp.then(|| if is_idle { Sufficiency::Idle } else { Sufficiency::of_headroom(headroom) }),
            readings: loads.len(),
            load_ratio: work.load.map(|load| load.0),
            highest_load_ratio: loads.iter().copied().reduce(f64::max),
            fps: capacity.frame_rate.map(|rate| rate.0),
            max_fps: capacity.max_rate.map(|rate| rate.0),
            headroom_ratio: headroom,
            delivered_tops: tops(capacity.delivered),
            attainable_tops: tops(capacity.attainable),
            peak_tops: tops(capacity.peak),
        }
    }
}

/// Those at work, the tightest first. All but DSPs have no nodes to go by, so their load is taken to grow with the rate.
fn units(goal: &Goal, rate: Option<PerSecond>, cores: &[CoreReport], accelerators: &[Accelerator]) -> Vec<FullUnit> {
    let growth = goal.wanted_rate.zip(rate.filter(|rate| rate.0 > 0.0)).map_or(1.0, |(wanted, now)| wanted.0 / now.0);
    let unit = |device: &str, load_ratio: f64, headroom: Option<f64>| {
        let headroom_ratio = headroom.unwrap_or(1.0 - load_ratio * growth);
        let verdict = Sufficiency::of_headroom(Some(headroom_ratio));
        (load_ratio > HOUSEKEEPING.0).then(|| FullUnit { device: device.into(), verdict, load_ratio, headroom_ratio })
    };
    let cores = cores.iter().filter_map(|core| unit(core.device, core.load_ratio?, core.headroom_ratio));
    let mut units: Vec<_> =
        cores.chain(accelerators.iter().filter_map(|hwa| unit(&hwa.device, hwa.load_ratio, None))).collect();
    units.sort_by(|a, b| a.headroom_ratio.total_cmp(&b.headroom_ratio));
    units
}

fn notes(goal: &Goal, logged_rate: Option<PerSecond>, work: &[Work], cores: &[CoreReport]) -> Vec<String> {
    let at_work = || cores.iter().filter(|core| core.has_mma && core.verdict != Some(Sufficiency::Idle));
    let mut notes = Vec::new();
    let mut note = |applies: bool, text: &str| notes.extend(applies.then(|| text.to_owned()));
    note(at_work().any(|core| core.fps.is_none()), "The log has no frame rate: give it with --ti.current-fps.");
    note(
        at_work().next().is_some() && goal.wanted_rate.is_none(),
        "To judge another frame rate, give it with --ti.wanted-fps.",
    );
    note(
        at_work().next().is_some() && goal.models.is_empty(),
        "For TOPS, give the model's size with --ti.model-gmacs or --ti.model-log.",
    );
    note(
        at_work().any(|core| core.peak_tops.is_none()),
        "The log does not tell which SoC this is: give --ti.soc or --ti.peak-tops for its peak.",
    );
    if let Some((PerSecond(stated), PerSecond(logged))) = goal.current_rate.zip(logged_rate) {
        let text = format!("The log says {logged} fps, but --ti.current-fps says {stated}, and that was used.");
        note((logged / stated - 1.0).abs() > SAME_RATE, &text);
    }
    for model in &goal.models {
        let (name, found) = match &model.place {
            Placement::Core(core) => (core.name(), work.iter().any(|work| work.core == *core)),
            Placement::Node(name) => (&**name, work.iter().flat_map(|work| &work.nodes).any(|node| node.name == name)),
        };
        note(!found, &format!("The log has no core or node {name:?}, so the model on it is not counted."));
    }
    notes
}
