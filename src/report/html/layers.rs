//! Chooses what the charts show of a program and its hardware.

use std::collections::BTreeMap;

use super::axis::AxisUnit;
use super::chart::{COLOURS, Chart, Layer, Style};
use super::columns::{COLUMNS, Columns};
use crate::model::{Span, quantities as q, within};
use crate::report::sentences;
use crate::timeline::{Frame, Join, Phase, Program, Track};

/// Longer frames than this many times the 98th percentile go off the scale.
const PEAK_FACTOR: f64 = 2.5;

/// Loads are averaged over this many frames.
const FRAMES_TO_SMOOTH: f64 = 8.0;

/// CPUs of one kind and highest clock.
struct Cluster {
    name: String,
    cpus: Vec<u32>,
}

/// Every chart, with no layers where there is nothing to draw.
pub fn charts(program: Option<&Program>, join: &Join, window: Span) -> Vec<Chart> {
    let clusters = clusters(join);
    let mut charts = program.map_or_else(Vec::new, |program| frame_charts(program, window));
    charts.push(cpu_clocks(&clusters, join, window));
    charts.extend(program.filter(|_| clusters.len() > 1).map(|program| placement(program, &clusters, window)));
    charts.extend([
        device_load(program, join, window),
        device_clocks(program, join, window),
        temperatures(join, window),
    ]);
    charts
}

fn smoothing(program: Option<&Program>, window: Span) -> f64 {
    let frames: f64 = program.iter().flat_map(|program| program.frames()).map(|frame| f64::from(frame.count)).sum();
    if frames > 0.0 { FRAMES_TO_SMOOTH * window.seconds() / frames } else { 0.0 }
}

fn layer(name: impl Into<String>, colour: usize, style: Style, columns: Columns) -> Layer {
    Layer { name: name.into(), colour, style, columns }
}

fn frame_charts(program: &Program, window: Span) -> Vec<Chart> {
    let frames = program.frames();
    if frames.is_empty() {
        return vec![kernel_times(program, window)];
    }
    let mut times = Columns::new(window);
    let mut parts = Phase::ALL.map(|_| Columns::new(window));
    for frame in frames {
        times.add_events(frame.span, frame.duration(), frame.count.into());
        for (part, seconds) in parts.iter_mut().zip(frame.phases().into_iter().flatten()) {
            part.add_events(frame.span, seconds, frame.count.into());
        }
    }
    let mut durations: Vec<f64> = frames.iter().map(Frame::duration).collect();
    let rank = (durations.len() - 1) * 98 / 100;
    let ceiling = Some(*durations.select_nth_unstable_by(rank, f64::total_cmp).1 * PEAK_FACTOR);

    let times = Chart::new("Frame time", AxisUnit::Seconds, vec![layer("", 0, Style::Line, times.bridged())]);
    let parts = Phase::ALL.into_iter().zip(parts).enumerate();
    let parts = parts.map(|(colour, (phase, part))| layer(sentences::phase(phase), colour, Style::Stacked, part));
    let parts = Chart::new("The frame's parts", AxisUnit::Seconds, parts.collect());
    let note = if frames.len() > COLUMNS {
        "The line is the mean; the band spans the shortest and longest frames."
    } else {
        ""
    };
    vec![Chart { ceiling, tall: true, note: note.into(), ..times }, Chart { ceiling, ..parts }]
}

/// Stands in for frame time when a program has no frames.
fn kernel_times(program: &Program, window: Span) -> Chart {
    let kernels = program.operations().iter().filter(|operation| operation.name().is_kernel());
    let ranked = kernels.map(|kernel| {
        let mut times = Columns::new(window);
        for usage in kernel.usage.iter().filter(|usage| usage.timed > 0.0) {
            times.add_events(usage.span, (usage.running / usage.timed).into(), usage.timed.into());
        }
        let busy: f64 = kernel.usage.iter().map(|usage| f64::from(usage.running)).sum();
        (busy, kernel.name().label().to_owned(), times.bridged())
    });
    Chart { tall: true, ..foremost("Kernel time", AxisUnit::Seconds, "costliest", ranked.collect()) }
}

/// Fastest first.
fn clusters(join: &Join) -> Vec<Cluster> {
    let mut kinds = BTreeMap::<(u64, &str), Vec<u32>>::new();
    for (&cpu, core) in &join.cores {
        kinds.entry((core.max_frequency.unwrap_or_default() as u64, core.name)).or_default().push(cpu);
    }
    // Where every core has a highest clock of its own, only the kind of core tells them apart.
    if kinds.len() > COLOURS {
        let mut by_name = BTreeMap::<&str, (u64, Vec<u32>)>::new();
        for ((highest, name), cpus) in kinds {
            let merged = by_name.entry(name).or_default();
            merged.0 = highest;
            merged.1.extend(cpus);
            merged.1.sort_unstable();
        }
        kinds = by_name.into_iter().map(|(name, (highest, cpus))| ((highest, name), cpus)).collect();
    }
    let clusters = kinds.into_iter().rev().take(COLOURS);
    clusters
        .map(|((_, name), cpus)| Cluster { name: format!("{name} {}", cpu_list(&cpus)).trim().to_owned(), cpus })
        .collect()
}

fn cpu_list(cpus: &[u32]) -> String {
    match *cpus {
        [only] => format!("(cpu {only})"),
        [first, .., last] if (last - first) as usize == cpus.len() - 1 => format!("(cpu {first}–{last})"),
        _ => format!("({} CPUs)", cpus.len()),
    }
}

fn cpu_clocks(clusters: &[Cluster], join: &Join, window: Span) -> Chart {
    let mut layers = Vec::new();
    for (colour, cluster) in clusters.iter().enumerate() {
        let cores = || cluster.cpus.iter().map(|cpu| &join.cores[cpu]);
        layers.push(layer(
            &cluster.name,
            colour,
            Style::Line,
            Columns::of_tracks(window, cores().filter_map(|core| core.frequency)),
        ));
        let limits = cores().filter_map(|core| Some((core.limit?, core.max_frequency?)));
        layers.extend(lowered_limit(limits.collect(), colour, window));
    }
    Chart::new("CPU clocks", AxisUnit::Hertz, layers)
}

/// A limit that stays at the highest clock says nothing.
fn lowered_limit(limits: Vec<(&Track, f64)>, colour: usize, window: Span) -> Option<Layer> {
    let lowered =
        limits.iter().any(|(limit, highest)| limit.min(&[window]).is_some_and(|lowest| lowest < highest * 0.99));
    lowered
        .then(|| layer("limit", colour, Style::Dashed, Columns::of_tracks(window, limits.iter().map(|limit| limit.0))))
}

fn placement(program: &Program, clusters: &[Cluster], window: Span) -> Chart {
    let smoothing = smoothing(Some(program), window);
    let layers = clusters.iter().enumerate().map(|(colour, cluster)| {
        let mut busy = Columns::new(window);
        for (usage, _) in within(&program.threads, window) {
            let inside = usage.on_cpus.iter().filter(|(cpu, _)| cluster.cpus.binary_search(cpu).is_ok());
            let during = Span::new(usage.since, usage.at);
            busy.add_level(during, inside.map(|(_, time)| time.as_secs_f64()).sum::<f64>() / during.seconds());
        }
        layer(&cluster.name, colour, Style::Stacked, busy.smoothed(smoothing))
    });
    Chart::new("Cores kept busy by the program", AxisUnit::Cores, layers.collect())
}

/// The model's name, with the device's own where that is needed to tell two apart.
pub fn device_name(join: &Join, device: &str) -> String {
    let devices = join.history.tracks(&q::DEVICE_INFO);
    let models = || devices.iter().map(|&([device, _, _, model], _)| (device, model));
    match models().find(|&(known, model)| known == device && !model.is_empty()) {
        Some((_, model)) if models().any(|other| other.1 == model && other.0 != device) => {
            format!("{model} ({device})")
        }
        Some((_, model)) => model.to_owned(),
        None => device.to_owned(),
    }
}

fn uses(program: Option<&Program>, device: &str) -> bool {
    program.is_some_and(|program| program.operations().iter().any(|operation| *operation.name().device == *device))
}

/// The program's own devices; every device if it has none of these.
fn relevant<'a, T>(program: Option<&Program>, mut tracks: Vec<([&'a str; 2], T)>) -> Vec<([&'a str; 2], T)> {
    if tracks.iter().any(|([device, _], _)| uses(program, device)) {
        tracks.retain(|([device, _], _)| uses(program, device));
    }
    tracks
}

fn device_load(program: Option<&Program>, join: &Join, window: Span) -> Chart {
    // A busy counter misses nothing between samples, so it replaces the gauge. But TI's counters grow in lumps, one
    // a report, and its gauges are already means from one report to the next.
    let (devices, mut counters) = (join.history.tracks(&q::DEVICE_INFO), join.history.tracks(&q::DEVICE_BUSY));
    counters.retain(|([device, _], _)| !devices.iter().any(|([id, _, driver, _], _)| id == device && *driver == "ti"));
    let loads = join.history.tracks(&q::DEVICE_UTILIZATION).into_iter().chain(counters);
    let loads = relevant(program, loads.collect::<BTreeMap<_, _>>().into_iter().collect());
    let smoothing = smoothing(program, window);
    let ranked = loads.iter().map(|&([device, engine], load)| {
        let only_engine = loads.iter().filter(|([other, _], _)| *other == device).count() == 1;
        let name = device_name(join, device);
        let name = if only_engine { name } else { format!("{name} {engine}") };
        (load.mean(&[window]).unwrap_or_default(), name, Columns::of_tracks(window, [load]).smoothed(smoothing))
    });
    foremost("Device load", AxisUnit::Ratio, "busiest", ranked.collect())
}

fn device_clocks(program: Option<&Program>, join: &Join, window: Span) -> Chart {
    let mut clocks = join.history.tracks(&q::DEVICE_FREQUENCY);
    clocks.retain(|([_, clock], _)| *clock == "core");
    let mut layers = Vec::new();
    for (colour, (labels, clock)) in relevant(program, clocks).into_iter().take(COLOURS).enumerate() {
        layers.push(layer(device_name(join, labels[0]), colour, Style::Line, Columns::of_tracks(window, [clock])));
        let highest = join.history.track(&q::DEVICE_FREQUENCY_MAX, labels).and_then(Track::latest);
        let limit = join.history.track(&q::DEVICE_FREQUENCY_LIMIT, labels).zip(highest);
        layers.extend(lowered_limit(limit.into_iter().collect(), colour, window));
    }
    Chart::new("Device clock", AxisUnit::Hertz, layers)
}

fn temperatures(join: &Join, window: Span) -> Chart {
    let sensors = join.history.tracks(&q::TEMPERATURE);
    let ranked = sensors.iter().filter_map(|&([sensor, name], temperature)| {
        let ambiguous = sensors.iter().filter(|([_, other], _)| *other == name).count() > 1;
        let name = if ambiguous { format!("{name} ({sensor})") } else { name.to_owned() };
        Some((temperature.max(&[window])?, name, Columns::of_tracks(window, [temperature])))
    });
    let mut chart = foremost("Temperatures", AxisUnit::Celsius, "hottest", ranked.collect());
    let headrooms = join.history.tracks(&q::TEMPERATURE_HEADROOM).into_iter();
    let headrooms = headrooms.filter_map(|([_, name], headroom)| Some((headroom.min(&[window])?, name)));
    match headrooms.min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((degrees, name)) if degrees > 0.0 => {
            chart.note += &format!("Nearest to a trip point: {name}, {degrees:.0} °C below it.")
        }
        Some((_, name)) => chart.note += &format!("{name} reached its trip point."),
        None => {}
    }
    chart
}

/// Lines for as many of the highest ranked as there are colours.
fn foremost(
    title: &'static str,
    measure: AxisUnit,
    superlative: &str,
    mut ranked: Vec<(f64, String, Columns)>,
) -> Chart {
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let count = ranked.len();
    let shown = ranked.into_iter().take(COLOURS).enumerate();
    let layers = shown.map(|(colour, (_, name, columns))| layer(name, colour, Style::Line, columns));
    let note = if count > COLOURS { format!("The {COLOURS} {superlative} of {count}. ") } else { String::new() };
    Chart { note, ..Chart::new(title, measure, layers.collect()) }
}
