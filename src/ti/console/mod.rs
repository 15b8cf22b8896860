//! Reads the text that TI's tools print, a line at a time.

mod printed;
mod record;
mod scan;
mod tables;

pub use self::record::{ConsoleRecord, DdrDirection, NodeName, Timing, frame_rate};

/// Several times TI's longest line. Searching a line takes quadratic time at worst.
const MAX_LINE_BYTES: usize = 512;
const MAX_NODES_IN_A_GRAPH: usize = 256;

#[derive(Default)]
pub struct ConsoleParser {
    tables: tables::Tables,
    graph: String,
    nodes_of_graph: Vec<String>,
}

impl ConsoleParser {
    /// `None` for prompts, chatter and damaged lines.
    pub fn line(&mut self, line: &str) -> Option<ConsoleRecord> {
        let line = line.replace('\t', " ");
        let line = if line.contains(char::is_control) { strip_ansi_escapes::strip_str(line) } else { line };
        if line.len() > MAX_LINE_BYTES {
            return None;
        }
        let mut record = printed::parse(&line).or_else(|| self.tables.parse(&line))?;
        match &mut record {
            ConsoleRecord::Graph { name, .. } => {
                self.graph.clone_from(name);
                self.nodes_of_graph.clear();
            }
            ConsoleRecord::Node { name, .. } => self.place_in_graph(name)?,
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
pub fn parse(text: &str) -> Vec<ConsoleRecord> {
    let mut parser = ConsoleParser::default();
    text.split(['\r', '\n']).filter_map(|line| parser.line(line)).collect()
}

#[cfg(test)]
mod tests;
