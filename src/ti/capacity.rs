//! Whether a core is fast enough: from its load and its frame rate to TOPS and headroom.
//!
//! Load answers the question and delivered TOPS does not, because a real model fills the core far below its peak.

use std::collections::BTreeMap;

use super::soc::{Soc, TiCore};
use crate::model::units::{Margin, PerSecond, Ratio, Seconds};

/// Firmware rounds up to whole percent, so an idle core reads 1 %. Dividing by so little would mean nothing.
pub const IDLE_BELOW: Ratio = Ratio(0.02);

/// Where a model runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    Core(TiCore),
    /// The OpenVX node of this name.
    Node(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub place: Placement,
    /// 10^9 multiply-accumulates for each inference.
    pub gmacs: f64,
}

/// What the user knows and the board does not say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Goal {
    pub soc: Option<&'static Soc>,
    pub models: Vec<Model>,
    pub wanted_rate: Option<PerSecond>,
    pub current_rate: Option<PerSecond>,
    /// Of the whole SoC.
    pub peak_tops: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeWork<'a> {
    pub name: &'a str,
    pub mean: Seconds,
    /// `None` is taken as once a frame.
    pub rate: Option<PerSecond>,
}

/// What was seen of one core.
#[derive(Clone, Debug, PartialEq)]
pub struct Work<'a> {
    pub core: TiCore,
    pub load: Option<Ratio>,
    pub nodes: Vec<NodeWork<'a>>,
    /// The application's, for when no node has a rate of its own.
    pub frame_rate: Option<PerSecond>,
}

impl<'a> Work<'a> {
    /// Of every core that has a load or a node.
    pub fn of_each_core(
        loads: impl Iterator<Item = (TiCore, Ratio)>,
        nodes: impl Iterator<Item = (TiCore, NodeWork<'a>)>,
        frame_rate: Option<PerSecond>,
    ) -> impl Iterator<Item = Self> {
        let work = |core, load| Self { core, load, nodes: Vec::new(), frame_rate };
        let mut cores: BTreeMap<_, _> = loads.map(|(core, load)| (core, work(core, Some(load)))).collect();
        for (core, node) in nodes {
            cores.entry(core).or_insert_with(|| work(core, None)).nodes.push(node);
        }
        cores.into_values()
    }
}

/// Each figure is `None` unless what it follows from is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capacity {
    pub frame_rate: Option<PerSecond>,
    pub max_rate: Option<PerSecond>,
    /// The share of the core left at the wanted rate, or at the present one if none is wanted. Negative if too slow.
    pub headroom: Option<Margin>,
    /// Operations, two for each multiply-accumulate.
    pub peak: Option<PerSecond>,
    pub delivered: Option<PerSecond>,
    pub attainable: Option<PerSecond>,
}

impl Goal {
    pub fn assess(&self, soc: Option<&Soc>, work: &Work) -> Capacity {
        let node_rate = work.nodes.iter().filter_map(|node| node.rate).map(|rate| rate.0).reduce(f64::max);
        let working = work.load.filter(|load| *load >= IDLE_BELOW);
        // Counts that stand still while the core works are not those of its work.
        let node_rate = node_rate.filter(|rate| *rate > 0.0 || working.is_none());
        // The application's frame rate says nothing of a core that takes no part.
        let takes_part = working.is_some() || !work.nodes.is_empty();
        let stated_rate = self.current_rate.map(|rate| rate.0).filter(|_| takes_part);
        let frame_rate = stated_rate.or(node_rate).or(work.frame_rate.filter(|_| takes_part).map(|rate| rate.0));

        let runs_a_frame = |node: &NodeWork| match (node.rate, node_rate) {
            (Some(rate), Some(fastest)) if fastest > 0.0 => rate.0 / fastest,
            _ => 1.0,
        };
        let node_times = work.nodes.iter().map(|node| node.mean.0 * runs_a_frame(node));
        let busy_a_frame = match (working, frame_rate) {
            // A node's time includes its pre-emption, so their sum can exceed the load; the longest alone cannot,
            // unless the load was averaged over an idle stretch.
            (Some(load), Some(rate)) if rate > 0.0 => node_times.fold(load.0 / rate, f64::max),
            _ => node_times.sum(),
        };
        let max_rate = (busy_a_frame > 0.0).then(|| 1.0 / busy_a_frame);

        let gmacs = self.models.iter().filter_map(|model| match &model.place {
            Placement::Core(core) => (*core == work.core).then_some(model.gmacs),
            Placement::Node(name) => {
                work.nodes.iter().find(|node| node.name == name).map(|node| model.gmacs * runs_a_frame(node))
            }
        });
        let operations_a_frame = gmacs.reduce(|sum, gmacs| sum + gmacs).map(|gmacs| 2e9 * gmacs);
        let operations_at = |rate: Option<f64>| Some(PerSecond(operations_a_frame? * rate?));

        let headroom = match self.wanted_rate {
            Some(wanted) => max_rate.map(|max| 1.0 - wanted.0 / max),
            None => frame_rate
                .zip(max_rate)
                .map(|(rate, max)| rate / max)
                .or(work.load.map(|load| load.0))
                .map(|used| 1.0 - used),
        };
        Capacity {
            frame_rate: frame_rate.map(PerSecond),
            max_rate: max_rate.map(PerSecond),
            headroom: headroom.map(Margin),
            peak: self.peak(soc).filter(|_| work.core.has_mma(soc)),
            delivered: operations_at(frame_rate),
            attainable: operations_at(max_rate),
        }
    }

    /// Of one C7x with its MMA.
    fn peak(&self, soc: Option<&Soc>) -> Option<PerSecond> {
        let tops = self.peak_tops.or(soc.map(|soc| soc.peak_tops))?;
        Some(PerSecond(tops * 1e12 / soc.map_or(1, Soc::mma_count) as f64))
    }
}

/// The GMACs of one subgraph, from a line of the log that TIDL writes when it imports a model.
pub fn gmacs_in_import_log(line: &str) -> Option<f64> {
    // Some versions go on to print multiples, such as `… : 54.0 @15 fps`, which are no number.
    let line = line.to_ascii_lowercase();
    let total = line.split_once("total giga macs")?.1.trim_start().strip_prefix(':')?;
    total.trim().parse().ok().filter(|gmacs| (0.0..=1e6).contains(gmacs))
}

#[cfg(test)]
mod tests {
    use super::{Capacity, Goal, Model, NodeWork, Placement, Soc, TiCore, Work, gmacs_in_import_log};
    use crate::model::units::{PerSecond, Ratio, Seconds, Unit};

    fn goal(gmacs: f64, wanted: f64) -> Goal {
        let models = vec![Model { place: Placement::Core(TiCore::FIRST_C7X), gmacs }];
        Goal { models, wanted_rate: Some(PerSecond(wanted)), ..Goal::default() }
    }

    fn node(name: &str, mean: f64, rate: Option<f64>) -> NodeWork<'_> {
        NodeWork { name, mean: Seconds(mean), rate: rate.map(PerSecond) }
    }

    fn assess(goal: &Goal, load: Option<f64>, frame_rate: Option<f64>, nodes: Vec<NodeWork>) -> Capacity {
        let work =
            Work { core: TiCore::FIRST_C7X, load: load.map(Ratio), nodes, frame_rate: frame_rate.map(PerSecond) };
        goal.assess(Soc::from_name("J721S2"), &work)
    }

    #[track_caller]
    fn assert_near(value: Option<impl Unit>, expected: f64) {
        let value = value.expect("a value").number();
        assert!((value - expected).abs() <= expected.abs() * 1e-3, "{value} is not {expected}");
    }

    #[test]
    fn the_object_detection_demo_tops_out_near_85_fps() {
        let capacity = assess(&goal(10.0, 60.0), Some(0.71), Some(60.05), vec![node("net", 0.011702, None)]);
        assert_near(capacity.max_rate, 84.58);
        assert_near(capacity.headroom, 0.2906);
        assert_near(capacity.delivered, 1.201e12);
        assert_near(capacity.attainable, 1.6915e12);
        assert_near(capacity.peak, 8e12);
    }

    #[test]
    fn node_times_alone_give_the_highest_rate_but_not_what_is_delivered() {
        let capacity = assess(&goal(10.0, 100.0), None, None, vec![node("a", 0.008, None), node("b", 0.0045, None)]);
        assert_near(capacity.max_rate, 80.0);
        assert_near(capacity.headroom, -0.25);
        assert_eq!(capacity.delivered, None);
    }

    #[test]
    fn a_load_averaged_over_idle_time_does_not_promise_too_much() {
        let capacity = assess(&goal(10.0, 60.0), Some(0.05), Some(30.0), vec![node("net", 0.020, None)]);
        assert_near(capacity.max_rate, 50.0);
    }

    #[test]
    fn nothing_is_guessed_of_an_idle_core_or_an_unknown_rate() {
        let only_the_peak = Capacity { peak: Some(PerSecond(8e12)), ..Capacity::default() };
        assert_eq!(assess(&goal(10.0, 60.0), Some(0.01), Some(30.0), vec![]), only_the_peak);
        assert_eq!(assess(&goal(10.0, 60.0), Some(0.71), None, vec![]), only_the_peak);
    }

    #[test]
    fn nodes_that_stand_still_mean_no_frames_only_on_an_idle_core() {
        let rate =
            |load| assess(&goal(10.0, 60.0), Some(load), Some(30.0), vec![node("net", 0.02, Some(0.0))]).frame_rate;
        assert_eq!((rate(0.01), rate(0.6)), (Some(PerSecond(0.0)), Some(PerSecond(30.0))));
    }

    #[test]
    fn models_count_at_the_rates_of_their_nodes() {
        let model = |name: &str, gmacs| Model { place: Placement::Node(name.into()), gmacs };
        let goal =
            Goal { models: vec![model("fast", 1.0), model("slow", 12.0), model("absent", 5.0)], ..Goal::default() };
        let nodes = vec![node("fast", 0.005, Some(60.0)), node("slow", 0.030, Some(10.0))];
        let capacity = assess(&goal, Some(0.6), Some(1.0), nodes);
        assert_near(capacity.delivered, 2e9 * (60.0 + 120.0));
        assert_near(capacity.max_rate, 100.0);
        assert_near(capacity.headroom, 0.4);
    }

    #[test]
    fn the_peak_is_shared_among_the_cores_with_an_mma() {
        let peak = |soc, core, peak_tops| {
            let work = Work { core: TiCore::from_name(core).unwrap(), load: None, nodes: vec![], frame_rate: None };
            Goal { peak_tops, ..Goal::default() }.assess(Soc::from_name(soc), &work).peak.map(|peak| peak.0 / 1e12)
        };
        assert_eq!(peak("J784S4", "c7x_3", None), Some(8.0));
        assert_eq!(peak("J784S4", "c7x_3", Some(16.0)), Some(4.0));
        assert_eq!(peak("J721S2", "c7x_2", None), None);
        assert_eq!(peak("unknown", "c7x_1", None), None);
        assert_eq!(peak("unknown", "c7x_1", Some(4.0)), Some(4.0));
    }

    #[test]
    fn the_figures_agree_with_each_other() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..1000 {
            let (load, rate) = (0.02 + random.f64() * 0.98, 1.0 + random.f64() * 200.0);
            let capacity = assess(&goal(0.1 + random.f64() * 50.0, rate), Some(load), Some(rate), vec![]);
            assert_near(capacity.delivered, capacity.attainable.unwrap().0 * load);
            assert!((capacity.headroom.unwrap().0 - (1.0 - load)).abs() < 1e-9);
        }
    }

    #[test]
    fn the_import_log_gives_the_gmacs() {
        assert_eq!(gmacs_in_import_log("Total Giga Macs : 1.5000"), Some(1.5));
        assert_eq!(gmacs_in_import_log("  total giga macs: 0.25 "), Some(0.25));
        assert_eq!(gmacs_in_import_log("Total Giga Macs : 22.5000 @15 fps"), None);
        assert_eq!(gmacs_in_import_log("Total Giga Macs : inf"), None);
    }
}
