//! OpenVX graphs and nodes, whose lines carry totals since the application began.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use crate::limits::Limit;
use crate::model::quantities::{
    TI_GRAPH_EXECUTIONS, TI_NODE_BUSY, TI_NODE_EXECUTIONS, TI_NODE_MAX, TI_NODE_MEAN, TI_NODE_MIN,
};
use crate::model::units::{Count, PerSecond, Seconds};
use crate::model::{Readings, Time};
use crate::ti::capacity::NodeWork;
use crate::ti::console::{NodeName, Timing};
use crate::ti::{Soc, TiCore};

const MAX_ENTRIES: usize = 256;
/// Lines that come closer together were held up in a buffer, and count as having come with the last of them.
const BURST: Duration = Duration::from_millis(50);
const SHORTEST_RATE_WINDOW: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Executions {
    at: Time,
    count: u64,
    unreported: f64,
}

impl Executions {
    /// True if the count fell, as it does when the application starts again.
    fn update(&mut self, at: Time, count: u64) -> bool {
        let restarted = count < self.count;
        self.unreported += (if restarted { count } else { count - self.count }) as f64;
        (self.at, self.count) = (at, count);
        restarted
    }
}

#[derive(Default)]
struct NodeTotals {
    executions: Executions,
    timing: Option<Timing>,
    /// The highest total so far: the mean is cut to whole microseconds, so the product can fall.
    busy: f64,
    unreported_busy: f64,
    /// An earlier count, and when it came.
    rate_base: Option<(Time, u64)>,
    rate: Option<PerSecond>,
}

impl NodeTotals {
    fn update(&mut self, at: Time, timing: Timing) {
        let last = (self.executions.at, self.executions.count);
        let base_is_spent = self.rate_base.is_none_or(|(then, _)| last.0.since(then) >= SHORTEST_RATE_WINDOW);
        if self.timing.is_some() && base_is_spent && at.since(last.0) >= BURST {
            self.rate_base = Some(last);
        }
        if self.executions.update(at, timing.executions) {
            (self.busy, self.rate_base, self.rate) = (0.0, None, None);
        }
        if let Some((then, count)) = self.rate_base.filter(|(then, _)| at.since(*then) >= SHORTEST_RATE_WINDOW) {
            self.rate = Some(PerSecond((timing.executions - count) as f64 / at.seconds_since(then)));
        }
        let busy = self.busy.max(timing.mean.0 * timing.executions as f64);
        self.unreported_busy += busy - self.busy;
        (self.busy, self.timing) = (busy, Some(timing));
    }
}

/// Totals are remembered after their values have expired, so that a feed that pauses counts nothing twice.
#[derive(Default)]
pub struct Graphs {
    graphs: BTreeMap<String, Executions>,
    nodes: BTreeMap<NodeName, NodeTotals>,
}

/// When the map is full, what has expired makes room.
fn entry<K: Ord, V: Default>(map: &mut BTreeMap<K, V>, key: K, is_fresh: impl Fn(&V) -> bool) -> Option<&mut V> {
    if map.len() >= MAX_ENTRIES && !map.contains_key(&key) {
        map.retain(|_, value| is_fresh(value));
        if map.len() >= MAX_ENTRIES {
            Limit::TiFeedSeries.refuse(1);
            return None;
        }
    }
    Some(map.entry(key).or_default())
}

/// In each method, lines from before `fresh_from` have expired.
impl Graphs {
    pub fn update_graph(&mut self, at: Time, fresh_from: Time, name: String, count: u64) {
        if let Some(graph) = entry(&mut self.graphs, name, |graph| graph.at >= fresh_from) {
            graph.update(at, count);
        }
    }

    pub fn update_node(&mut self, at: Time, fresh_from: Time, name: NodeName, timing: Timing) {
        if let Some(node) = entry(&mut self.nodes, name, |node| node.executions.at >= fresh_from) {
            node.update(at, timing);
        }
    }

    pub fn work(&self, fresh_from: Time, soc: Option<&Soc>) -> impl Iterator<Item = (TiCore, NodeWork<'_>)> {
        self.nodes.iter().filter(move |(_, node)| node.executions.at >= fresh_from).filter_map(move |(name, node)| {
            let work = NodeWork { name: &name.node, mean: node.timing?.mean, rate: node.rate };
            Some((TiCore::of_target(&name.target, soc)?, work))
        })
    }

    pub fn put(&mut self, fresh_from: Time, soc: Option<&Soc>, out: &mut Readings) {
        for (name, graph) in self.graphs.iter_mut().filter(|(_, graph)| graph.at >= fresh_from) {
            out.put(&TI_GRAPH_EXECUTIONS.of([name]), Count(take(&mut graph.unreported)));
        }
        for (name, node) in self.nodes.iter_mut().filter(|(_, node)| node.executions.at >= fresh_from) {
            let device = name.device(soc);
            let labels = [&*name.graph, &name.node, &device];
            out.put(&TI_NODE_EXECUTIONS.of(labels), Count(take(&mut node.executions.unreported)));
            out.put(&TI_NODE_BUSY.of(labels), Seconds(take(&mut node.unreported_busy)));
            // A node that has not run yet has no times.
            let timing = node.timing.filter(|timing| timing.executions > 0);
            out.put(&TI_NODE_MEAN.of(labels), timing.map(|timing| timing.mean));
            out.put(&TI_NODE_MIN.of(labels), timing.map(|timing| timing.min));
            out.put(&TI_NODE_MAX.of(labels), timing.map(|timing| timing.max));
        }
    }
}
