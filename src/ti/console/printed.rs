//! The lines that `appPerfStatsPrintAll`, `tivx_utils_graph_perf_print`, `perf_stats` and `tiperfoverlay` print.

use super::record::{ConsoleRecord, Timing, WHOLE_FRAME_POINT};
use super::scan::{self, after, fields};
use crate::model::units::PerSecond;
use crate::ti::soc::TiCore;

/// Given the line from its marker on, and what follows the marker.
type LineFormat = fn(&str, &str) -> Option<ConsoleRecord>;

const FORMATS: [(&str, LineFormat); 10] = [
    ("CPU:", |_, rest| core(rest)),
    ("HWA:", |_, rest| hwa(rest)),
    ("HWA performance statistics", |_, _| Some(ConsoleRecord::HwaHeading)),
    ("DDR:", |_, rest| ddr(rest)),
    ("GRAPH:", |_, rest| graph(rest)),
    ("NODE:", |_, rest| node(rest)),
    ("PERF:", |_, rest| point(rest)),
    ("FPS:", |_, rest| overlay_rate(rest)),
    ("TEMP:", |_, rest| fields(rest, ["=", "C"]).and_then(|([zone, value], _)| scan::temperature(zone, value))),
    ("thermal_zone", |line, _| {
        fields(line, [":", "degree Celsius"]).and_then(|([zone, value], _)| scan::temperature(zone, value))
    }),
];

/// A record may follow a prompt, a time stamp or the stump of another line.
pub fn parse(line: &str) -> Option<ConsoleRecord> {
    line.bytes().enumerate().find_map(|(at, byte)| {
        let mut formats = FORMATS.iter().filter(|(marker, _)| marker.as_bytes()[0].eq_ignore_ascii_case(&byte));
        formats.find_map(|(marker, format)| format(&line[at..], after(&line[at..], marker)?))
    })
}

fn core(text: &str) -> Option<ConsoleRecord> {
    let ([core], rest) = fields(text, [":"])?;
    let core = TiCore::from_name(core)?;
    if let Some(rest) = after(rest, "TASK:") {
        let ([name, load], _) = fields(rest, [":", "%"])?;
        return scan::task(core, name, load);
    }
    if let Some(rest) = after(rest, "HEAP:") {
        let ([name, size, free], _) = fields(rest, [": size =", "B, free =", "B"])?;
        return scan::heap(core, name, size, free);
    }
    let rest = after(rest, "TOTAL LOAD =")?.trim();
    let Some(([total], rest)) = fields(rest, ["%"]) else {
        return Some(ConsoleRecord::Load { core, total: scan::bare_percent(rest)?, interrupts: None });
    };
    let interrupts = fields(rest, ["HWI =", "%, SWI =", "%"])
        .and_then(|([_, hardware, software], _)| Some([scan::percent(hardware)?, scan::percent(software)?]));
    Some(ConsoleRecord::Load { core, total: scan::percent(total)?, interrupts })
}

fn hwa(text: &str) -> Option<ConsoleRecord> {
    let ([name, load, megapixels], _) = fields(text, [": LOAD =", "% (", "MP/s"])?;
    scan::hwa(name, load, megapixels)
}

fn ddr(text: &str) -> Option<ConsoleRecord> {
    let ([direction, mean], rest) = fields(text, ["BW: AVG =", "MB/s"])?;
    let peak = after(rest, ", PEAK =").and_then(|rest| fields(rest, ["MB/s"])).map(|([peak], _)| peak);
    scan::ddr(direction, mean, peak)
}

fn graph(text: &str) -> Option<ConsoleRecord> {
    let ([name, _, executions], _) = fields(text, ["(#nodes =", ", #executions =", ")"])?;
    Some(ConsoleRecord::Graph { name: scan::name(name)?, executions: scan::integer(executions)? })
}

fn timed(text: &str) -> Option<(&str, Timing)> {
    let ([name, mean, min, max], executions) =
        fields(text, [": avg =", "usecs, min/max =", "/", "usecs, #executions ="])?;
    Some((name, scan::timing([mean, min, max], executions)?))
}

fn node(text: &str) -> Option<ConsoleRecord> {
    let ([target], rest) = fields(text, [":"])?;
    let (name, timing) = timed(rest)?;
    scan::node(name, target, timing)
}

fn point(text: &str) -> Option<ConsoleRecord> {
    if let Some((name, timing)) = timed(text) {
        return Some(ConsoleRecord::PointTime { name: scan::name(name)?, timing });
    }
    let ([name, rate], _) = fields(text, [":", "FPS"])?;
    scan::point_rate(name, rate)
}

fn overlay_rate(text: &str) -> Option<ConsoleRecord> {
    let rate = PerSecond(scan::integer(text.trim())? as f64);
    Some(ConsoleRecord::PointRate { name: WHOLE_FRAME_POINT.to_owned(), rate })
}
