//! The Markdown tables that `appPerfStatsExportAll` and `tivx_utils_graph_perf_export` write.

use super::ConsoleRecord;
use super::scan::{self, after, fields};
use crate::ti::soc::TiCore;

/// Given the core whose section this is, and a row's first cell and the rest of it.
type RowFormat = fn(Option<TiCore>, &str, &str) -> Option<ConsoleRecord>;

/// Each table, by the start of its header.
const TABLES: [(&str, RowFormat); 10] = [
    ("CPU | TOTAL", |_, core, rest| {
        let total = rest.strip_suffix('%').map_or_else(|| scan::bare_percent(rest), |load| scan::percent(load.trim()));
        Some(ConsoleRecord::Load { core: TiCore::from_name(core)?, total: total?, interrupts: None })
    }),
    ("HWA | LOAD", |_, name, rest| {
        fields(rest, ["% (", "MP/s"]).and_then(|([load, megapixels], _)| scan::hwa(name, load, megapixels))
    }),
    ("DDR BW | AVG", |_, title, rest| {
        let (([direction], _), ([mean, peak], _)) = (fields(title, ["BW"])?, fields(rest, ["MB/s |", "MB/s"])?);
        scan::ddr(direction, mean, Some(peak))
    }),
    ("TASK | TASK", |core, name, rest| scan::task(core?, name, fields(rest, ["%"])?.0[0])),
    ("HEAP | Size", |core, name, rest| {
        fields(rest, ["B |", "B"]).and_then(|([size, free], _)| scan::heap(core?, name, size, free))
    }),
    ("PERF | avg", |_, name, rest| Some(ConsoleRecord::PointTime { name: scan::name(name)?, timing: timing(rest)? })),
    ("PERF | Frames", |_, name, rest| scan::point_rate(name, rest)),
    ("Total Nodes | Total", |_, _, rest| {
        Some(ConsoleRecord::Graph { name: scan::name("")?, executions: scan::integer(rest)? })
    }),
    ("NODE | avg", |_, title, rest| {
        let (name, target) = title.strip_suffix(')')?.rsplit_once('(')?;
        scan::node(name.trim(), target.trim(), timing(rest)?)
    }),
    ("ZONE | TEMPERATURE", |_, zone, rest| scan::temperature(zone, fields(rest, ["Celsius"])?.0[0])),
];

fn timing(cells: &str) -> Option<super::Timing> {
    fields(cells, ["|", "/", "|"]).and_then(|(times, executions)| scan::timing(times, executions))
}

#[derive(Default)]
pub struct Tables {
    core: Option<TiCore>,
    row: Option<RowFormat>,
}

impl Tables {
    pub fn parse(&mut self, line: &str) -> Option<ConsoleRecord> {
        if let Some(heading) = after(line, "#") {
            if let Some(core) = after(heading.trim_start_matches('#'), "CPU:") {
                self.core = TiCore::from_name(core);
            }
            self.row = None;
            return None;
        }
        let (first, rest) = line.split_once('|')?;
        if let Some((_, row)) = TABLES.iter().find(|(header, _)| after(line, header).is_some()) {
            self.row = Some(*row);
            return None;
        }
        self.row?(self.core, first.trim(), rest.trim())
    }
}
