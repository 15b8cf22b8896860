//! The answer in plain words.

use std::fmt::{self, Display};

use super::log::HOUSEKEEPING;
use super::model::{CoreReport, FullUnit, Sufficiency, TiReport};
use crate::report::text::printable;
use crate::report::words::list;

const NO_MMA_COUNTER: &str = "TI's firmware has no MMA counter: the C7x's load is an upper bound on the MMA's.";

/// A table's title, its header, and its rows. The first two columns are text.
pub struct TextTable {
    pub title: &'static str,
    pub header: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

/// To `digits` significant digits, but with no fewer than its whole part has, and no zeros at the end.
fn figure(value: f64, digits: i32) -> String {
    let decimals = if value > 0.0 { (digits - 1 - value.log10().floor() as i32).clamp(0, 6) } else { 0 };
    let scale = 10_f64.powi(decimals);
    ((value * scale).round() / scale).to_string()
}

pub fn percent(ratio: f64) -> String {
    format!("{} %", figure(ratio * 100.0, 2))
}

fn fps(rate: f64) -> String {
    format!("{} fps", figure(rate, 2))
}

pub fn title(core: &CoreReport) -> String {
    format!("{}{}", core.device, if core.has_mma { " (with MMA)" } else { "" })
}

fn verdict(core: &CoreReport, wanted: Option<f64>) -> String {
    let mut text = title(core);
    if core.verdict == Some(Sufficiency::Idle) {
        return text + " is idle: no model ran on it while this log was taken.";
    }
    text += &match (core.load_ratio, core.max_fps) {
        (Some(load), _) => format!(" is {} busy", percent(load)),
        (None, Some(max)) => format!(" needs {} ms a frame", figure(1e3 / max, 3)),
        (None, None) => " has no load in this log".to_owned(),
    };
    text.extend(core.fps.map(|rate| format!(" at {}", fps(rate))));
    let other_rate = wanted.filter(|wanted| core.fps.is_none_or(|rate| fps(rate) != fps(*wanted)));
    let purpose = match other_rate {
        Some(wanted) => format!(" for {wanted} fps"),
        None if core.fps.is_none() => " for what it runs now".to_owned(),
        None => String::new(),
    };
    text += &match core.verdict {
        Some(Sufficiency::Enough) => format!(": enough{purpose}"),
        Some(Sufficiency::Tight) if wanted.is_none() => {
            ": nearly full, so it may be what limits the frame rate".to_owned()
        }
        Some(Sufficiency::Tight) => format!(": only just enough{purpose}"),
        Some(Sufficiency::NotEnough) => format!(": not enough{purpose}"),
        _ if wanted.is_some() => format!(": the log does not say whether that is enough{purpose}"),
        _ => String::new(),
    };
    let subject = if core.has_mma { "this model" } else { "its work" };
    text.extend(match (core.max_fps, core.load_ratio) {
        // Rounded to the wanted rate, it would contradict the verdict.
        (Some(max), _) if wanted.is_some_and(|wanted| max < wanted && fps(max) == fps(wanted)) => {
            Some(format!("; {subject} tops out at {} fps", (max * 10.0).floor() / 10.0))
        }
        (Some(max), _) => Some(format!("; {subject} tops out near {}", fps(max))),
        (None, Some(load)) if load > HOUSEKEEPING.0 && core.fps != Some(0.0) => {
            Some(format!("; it could run up to {:.2} times as fast", 1.0 / load))
        }
        _ => None,
    });
    text + "."
}

fn headroom(core: &CoreReport, wanted: Option<f64>) -> Option<String> {
    let (wanted, left) = wanted.zip(core.headroom_ratio)?;
    Some(if left >= 0.0 {
        format!("At {wanted} fps, {} of {} is left.", percent(left), core.device)
    } else {
        let (needed, cut) = (percent(1.0 - left), percent(1.0 - 1.0 / (1.0 - left)));
        format!("{wanted} fps would take {needed} of {}: each frame must take {cut} less time on it.", core.device)
    })
}

fn tops(core: &CoreReport) -> Option<String> {
    let attainable = core.attainable_tops?;
    let now = core.delivered_tops.map(|tops| format!(" delivers {} TOPS now and", figure(tops, 3))).unwrap_or_default();
    let of_peak = match core.peak_tops {
        Some(peak) if attainable > peak => format!(", which is more than the peak of {peak} TOPS: check the GMACs"),
        Some(peak) => format!(": {} of the {} TOPS peak", percent(attainable / peak), figure(peak, 3)),
        None => String::new(),
    };
    Some(format!("It{now} can reach {} TOPS with this model{of_peak}.", figure(attainable, 3)))
}

/// Needed unless the next line is about the tightest unit, and no other is full.
fn chip(report: &TiReport) -> Option<String> {
    let next = report.cores.iter().find(|core| core.has_mma && core.verdict != Some(Sufficiency::Idle));
    let tightest = report.tightest.as_ref()?;
    if next.is_some_and(|core| core.device == tightest.device) && report.limits.len() <= 1 {
        return None;
    }
    let named = |unit: &FullUnit| format!("{} ({} busy)", unit.device, percent(unit.load_ratio));
    let verdict = match (tightest.verdict, report.wanted_fps) {
        (Sufficiency::Enough, wanted) => {
            // The model's core may be tighter for its nodes' times, though its load is slight or unknown.
            next.filter(|core| core.headroom_ratio.is_none_or(|left| left > tightest.headroom_ratio))?;
            let purpose = wanted.map_or("what it runs now".into(), |wanted| format!("{wanted} fps"));
            return Some(match report.verdict {
                Sufficiency::Enough => {
                    format!("The chip is enough for {purpose}; its tightest unit is {}.", named(tightest))
                }
                _ => format!("The chip's tightest unit is {}.", named(tightest)),
            });
        }
        (Sufficiency::NotEnough, Some(wanted)) => format!("not enough for {wanted} fps"),
        (_, Some(wanted)) if tightest.headroom_ratio != 1.0 - tightest.load_ratio => {
            format!("only just enough for {wanted} fps")
        }
        _ => "nearly full".into(),
    };
    let units: Vec<_> = report.limits.iter().filter(|unit| unit.verdict == tightest.verdict).map(named).collect();
    Some(format!("The chip is {verdict}, because of {}.", list(&units)))
}

/// The verdict first, a sentence a line.
pub fn findings(report: &TiReport) -> Vec<String> {
    let mut lines = Vec::from_iter(chip(report));
    let with_mma = || report.cores.iter().filter(|core| core.has_mma);
    let any_at_work = with_mma().any(|core| core.verdict != Some(Sufficiency::Idle));
    for core in with_mma().filter(|core| !any_at_work || core.verdict != Some(Sufficiency::Idle)) {
        lines.push(verdict(core, report.wanted_fps));
        lines.extend(headroom(core, report.wanted_fps).into_iter().chain(tops(core)));
    }
    if with_mma().next().is_none() {
        lines.push("The log has no line for a C7x with an MMA.".to_owned());
    }
    let highest_load = with_mma().filter_map(|core| core.load_ratio).fold(0.0, f64::max);
    for core in report.cores.iter().filter(|core| !core.has_mma && core.verdict > Some(Sufficiency::Idle)) {
        let is_busier = core.load_ratio.is_some_and(|load| load > highest_load);
        if is_busier || core.verdict >= Some(Sufficiency::Tight) || core.attainable_tops.is_some() {
            let is_tightest = report.tightest.as_ref().is_none_or(|unit| unit.device == core.device);
            let is_first = is_busier && any_at_work && is_tightest;
            let first = if is_first { " It fills up first, and more TOPS would not change that." } else { "" };
            lines.push(verdict(core, report.wanted_fps) + first);
            lines.extend(tops(core));
        }
    }
    lines
}

/// What follows the tables.
pub fn remarks(report: &TiReport) -> impl Iterator<Item = String> {
    let soc = report.soc.map(|soc| format!("SoC: {soc}."));
    soc.into_iter().chain(ddr(report)).chain(report.notes.iter().cloned()).chain([NO_MMA_COUNTER.to_owned()])
}

fn ddr(report: &TiReport) -> Option<String> {
    let (read, write) = report.ddr.read_bytes_per_second.zip(report.ddr.write_bytes_per_second)?;
    let gigabytes = |rate: f64| format!("{} GB/s", figure(rate / 1e9, 3));
    let share = |max| format!(", {} of the nominal {}", percent((read + write) / max), gigabytes(max));
    let share = report.ddr.max_bytes_per_second.map(share).unwrap_or_default();
    Some(format!("DDR: {} read and {} written{share}.", gigabytes(read), gigabytes(write)))
}

pub fn tables(report: &TiReport) -> impl Iterator<Item = TextTable> {
    let load = |ratio: Option<f64>| ratio.map(|ratio| format!("{:.2} %", ratio * 100.0)).unwrap_or_default();
    let cores = report.cores.iter().map(|core| {
        let max = core.max_fps.map(fps).unwrap_or_default();
        vec![core.device.into(), core.model.into(), load(core.load_ratio), load(core.highest_load_ratio), max]
    });
    let accelerators = report
        .accelerators
        .iter()
        .map(|hwa| vec![hwa.device.clone(), "accelerator".into(), load(Some(hwa.load_ratio))]);
    let nodes = report.nodes.iter().map(|node| {
        let [mean, max] = [node.mean_seconds, node.max_seconds].map(|seconds| format!("{:.2} ms", seconds * 1e3));
        vec![node.name.clone(), node.device.clone(), mean, max, node.executions.to_string()]
    });
    let tables = [
        TextTable {
            title: "Load",
            header: &["Device", "Kind", "Median", "Highest", "Full at"],
            rows: cores.chain(accelerators).collect(),
        },
        TextTable {
            title: "OpenVX nodes",
            header: &["Node", "Device", "Mean", "Longest", "Executions"],
            rows: nodes.collect(),
        },
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty())
}

impl Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let header = self.header.iter().map(|title| (*title).to_owned()).collect();
        let rows = || [&header].into_iter().chain(&self.rows);
        let width = |column| rows().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
        let widths: Vec<usize> = (0..self.header.len()).filter_map(width).collect();
        rows().try_for_each(|row| {
            let cells = row.iter().zip(&widths).enumerate();
            let pad = |(column, (cell, &width))| {
                if column < 2 { format!("  {cell:width$}") } else { format!("  {cell:>width$}") }
            };
            writeln!(f, "{}", printable(cells.map(pad).collect::<String>().trim_end()))
        })
    }
}

impl Display for TiReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        findings(self).iter().try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        tables(self).try_for_each(|table| write!(f, "\n{table}"))?;
        writeln!(f)?;
        remarks(self).try_for_each(|line| writeln!(f, "{}", printable(&line)))
    }
}
