//! The parts of the screen. Every name may be hostile, so all text goes through `printable`.

use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Row, Sparkline, Table};

use super::Update;
use crate::model::AppId;
use crate::report::text::printable;
use crate::report::words::{bytes, count, duration, percent};
use crate::status::{DeviceStatus, ProgramStatus, Status};

const LONGEST_APP: usize = 32;

fn text(text: &str) -> Line<'static> {
    printable(text).into()
}

fn number(value: Option<f64>, say: impl Fn(f64) -> String) -> Line<'static> {
    Line::from(value.map_or("-".into(), say)).right_aligned()
}

/// A heading that begins with a space is of numbers.
fn table<const N: usize>(columns: [(&'static str, Constraint); N], rows: Vec<Row<'static>>) -> Table<'static> {
    let heading =
        |name: &'static str| name.strip_prefix(' ').map_or(name.into(), |name| Line::from(name).right_aligned());
    let header = Row::new(columns.map(|(name, _)| heading(name))).bold().underlined();
    Table::new(rows, columns.map(|(_, width)| width)).header(header)
}

pub fn title(Update { status, origin }: &Update) -> Line<'static> {
    let simulated = status.simulated.then(|| "SIMULATED  ".magenta().bold());
    let names = [printable(&status.host).bold(), format!("  {origin}").into()];
    Line::from_iter(simulated.into_iter().chain(names))
}

/// In `most` rows. If that is too few, the throttled and the busiest stay.
pub fn devices(status: &Status, most: usize) -> Table<'static> {
    let row = |device: &DeviceStatus| {
        let DeviceStatus { id, model, .. } = device;
        let name = if model.is_empty() || model == id { id.clone() } else { format!("{id} {model}") };
        let max = device.max_hertz.map_or(String::new(), |max| format!("/{:.0}", max / 1e6));
        Row::new([
            text(&name),
            number(device.busy_ratio, |ratio| percent(ratio.min(1.0))),
            number(device.hertz, |hertz| format!("{:.0}{max}", hertz / 1e6)),
            number(device.celsius, |celsius| format!("{celsius:.0} °C")),
            number(device.watts, |watts| format!("{} W", count(watts))),
            number(device.memory_used_bytes, bytes),
            if device.asleep { text("asleep").dim() } else { text(&device.throttles.join(",")).red().bold() },
        ])
    };
    let mut shown: Vec<_> = status.devices.iter().collect();
    let mut rest = None;
    if shown.len() > most {
        let rank =
            |device: &DeviceStatus| (!device.throttles.is_empty(), (device.busy_ratio.unwrap_or(0.0) * 4.0) as u8);
        shown.sort_by_key(|device| std::cmp::Reverse(rank(device)));
        rest = Some(Row::new([format!("and {} more", shown.drain(most.saturating_sub(1)..).len())]).dim());
    }
    let columns = [
        ("Device", Fill(1)),
        (" Busy", Length(5)),
        (" MHz", Length(9)),
        (" Temp", Length(6)),
        (" Power", Length(6)),
        (" Memory", Length(7)),
        ("Throttle", Length(9)),
    ];
    table(columns, shown.into_iter().map(row).chain(rest).collect())
}

/// As many of `items` as fit in `width`.
fn listed(label: &'static str, items: Vec<String>, style: Style, width: u16) -> Line<'static> {
    let mut line = Line::from(label.bold());
    for (index, item) in items.iter().enumerate() {
        let item = Span::styled(format!("{}{}", if index > 0 { ", " } else { "" }, printable(item)), style);
        let rest = Span::from(format!(" and {} more", items.len() - index));
        if index > 0 && line.width() + item.width() + rest.width() > width.into() {
            line.push_span(rest);
            break;
        }
        line.push_span(item);
    }
    line.spans.extend(items.is_empty().then(|| "none seen".dim()));
    line
}

pub fn conditions(status: &Status, width: u16) -> Vec<Line<'static>> {
    let sensors = status.sensors.iter().map(|sensor| format!("{} {:.0} °C", sensor.name, sensor.celsius));
    let throttles = status.throttles.iter().map(|throttle| format!("{} ({})", throttle.component, throttle.reason));
    vec![
        listed("Sensors    ", sensors.collect(), Style::new(), width),
        listed("Throttles  ", throttles.collect(), Style::new().red(), width),
    ]
}

pub fn programs(status: &Status) -> Table<'static> {
    let row = |program: &ProgramStatus| {
        // The verdict has all of the owner.
        let owner = [&program.owner.pod, &program.owner.hpc_job, &program.owner.container].into_iter().flatten().next();
        Row::new([
            text(&owner.map_or(program.app.clone(), |owner| format!("{} {owner}", program.app))),
            number(program.frame_seconds, |seconds| count(seconds.recip())),
            number(program.frame_seconds, duration),
            number(program.p99_seconds, duration),
            number(Some(program.hitches as f64), count),
            match &program.slowed_by {
                _ if program.ended => text("ended").dim(),
                Some(cause) => text(&format!("slower: {cause}")).red().bold(),
                None => text("running"),
            },
        ])
    };
    let rest =
        (status.programs_left_out > 0).then(|| Row::new([format!("and {} more", status.programs_left_out)]).dim());
    let columns = [
        ("Program", Fill(1)),
        (" fps", Length(6)),
        (" Frame", Length(8)),
        (" p99", Length(8)),
        (" Hitches", Length(7)),
        ("State", Length(25)),
    ];
    table(columns, status.programs.iter().map(row).chain(rest).collect()).row_highlight_style(Style::new().reversed())
}

pub fn no_programs() -> Line<'static> {
    "No program is reporting. Start one with: env $(accel-exporter env) PROGRAM".dim().into()
}

pub fn verdict(program: &ProgramStatus, width: u16) -> Vec<Line<'static>> {
    let app = AppId::new(&String::from_iter(program.app.chars().take(LONGEST_APP)), &program.owner);
    let whole = printable(&format!("{app}: {}", program.verdict));
    textwrap::wrap(&whole, usize::from(width)).into_iter().map(|line| line.into_owned().into()).collect()
}

pub fn frames(program: &ProgramStatus, width: u16) -> Sparkline<'static> {
    let shown = &program.recent_seconds[program.recent_seconds.len().saturating_sub(width.into())..];
    let longest = shown.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let title = format!("Frame time, the last {} s, up to {} ", shown.len().div_ceil(2), duration(longest));
    let bars = shown.iter().map(|seconds| (seconds / longest * 1000.0) as u64);
    Sparkline::default().block(Block::new().borders(Borders::TOP).title(title)).data(bars).style(Style::new().cyan())
}

pub fn kernels(program: &ProgramStatus) -> Table<'static> {
    let rows = program.kernels.iter().map(|kernel| {
        Row::new([
            text(&kernel.name),
            number(kernel.share, percent),
            Line::from(kernel.launches.to_string()).right_aligned(),
            number(kernel.mean_seconds, duration),
            number(kernel.p99_seconds, duration),
        ])
    });
    let columns = [
        ("Kernel", Fill(1)),
        (" Share", Length(6)),
        (" Launches", Length(11)),
        (" Mean", Length(8)),
        (" p99", Length(8)),
    ];
    table(columns, rows.collect())
}
