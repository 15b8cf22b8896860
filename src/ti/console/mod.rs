//! Reads the text that TI's tools print, a line at a time.

mod printed;
mod scan;
mod tables;

use super::soc::{Core, Soc};
use crate::model::units::{Bytes, Celsius, PerSecond, Ratio, Seconds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Read,
    Write,
}

impl Direction {
    pub const ALL: [Self; 2] = [Self::Read, Self::Write];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

/// Over every execution since the application began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub mean: Seconds,
    pub min: Seconds,
    pub max: Seconds,
    pub executions: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeName {
    pub graph: String,
    /// The second node of one name in a graph is `NAME#2`.
    pub node: String,
    pub target: String,
}

impl NodeName {
    /// The core that it runs on, or else its target in lower case.
    pub fn device(&self, soc: Option<&Soc>) -> String {
        Core::of_target(&self.target, soc).map_or_else(|| self.target.to_lowercase(), |core| core.name().to_owned())
    }
}

/// What one line says.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// `interrupts` is the share of hardware, then of software interrupts.
    Load {
        core: Core,
        total: Ratio,
        interrupts: Option<[Ratio; 2]>,
    },
    Task {
        core: Core,
        name: String,
        load: Ratio,
    },
    Heap {
        core: Core,
        name: String,
        size: Bytes,
        free: Bytes,
    },
    /// The list of hardware accelerators begins. It leaves out the idle ones.
    HwaHeading,
    Hwa {
        name: String,
        load: Ratio,
        pixels: PerSecond,
    },
    Ddr {
        direction: Direction,
        mean: PerSecond,
        peak: Option<PerSecond>,
    },
    Graph {
        name: String,
        executions: u64,
    },
    Node {
        name: NodeName,
        timing: Timing,
    },
    PointTime {
        name: String,
        timing: Timing,
    },
    PointRate {
        name: String,
        rate: PerSecond,
    },
    Temperature {
        zone: String,
        name: String,
        value: Celsius,
    },
}

/// The performance point that TI's demos put around a whole frame.
const WHOLE_FRAME_POINT: &str = "TOTAL";
/// Several times TI's longest line. Searching a line takes quadratic time at worst.
const MAX_LINE_BYTES: usize = 512;
const MAX_NODES_IN_A_GRAPH: usize = 256;

/// The application's frame rate among the rates of its performance points: `TOTAL`, or the only one.
pub fn frame_rate<'a>(points: impl Iterator<Item = (&'a str, PerSecond)>) -> Option<PerSecond> {
    let points: Vec<_> = points.collect();
    match points[..] {
        [(_, only)] => Some(only),
        _ => points.iter().find(|(name, _)| name.eq_ignore_ascii_case(WHOLE_FRAME_POINT)).map(|(_, rate)| *rate),
    }
}

#[derive(Default)]
pub struct Parser {
    tables: tables::Tables,
    graph: String,
    nodes_of_graph: Vec<String>,
}

impl Parser {
    /// `None` for prompts, chatter and damaged lines.
    pub fn line(&mut self, line: &str) -> Option<Record> {
        let line = line.replace('\t', " ");
        let line = if line.contains(char::is_control) { strip_ansi_escapes::strip_str(line) } else { line };
        if line.len() > MAX_LINE_BYTES {
            return None;
        }
        let mut record = printed::parse(&line).or_else(|| self.tables.parse(&line))?;
        match &mut record {
            Record::Graph { name, .. } => {
                self.graph.clone_from(name);
                self.nodes_of_graph.clear();
            }
            Record::Node { name, .. } => self.place_in_graph(name)?,
            _ => self.nodes_of_graph.clear(),
        }
        Some(record)
    }

    fn place_in_graph(&mut self, name: &mut NodeName) -> Option<()> {
        if self.nodes_of_graph.len() == MAX_NODES_IN_A_GRAPH {
            return None;
        }
        let namesakes = self.nodes_of_graph.iter().filter(|earlier| **earlier == name.node).count();
        // With no GRAPH line there is no telling a namesake from the next report of the same node.
        if !self.graph.is_empty() {
            self.nodes_of_graph.push(name.node.clone());
        }
        if namesakes > 0 {
            name.node = format!("{}#{}", name.node, namesakes + 1);
        }
        name.graph.clone_from(&self.graph);
        Some(())
    }
}

/// Every record in a whole text.
pub fn parse(text: &str) -> Vec<Record> {
    let mut parser = Parser::default();
    text.split(['\r', '\n']).filter_map(|line| parser.line(line)).collect()
}

#[cfg(test)]
mod tests;
