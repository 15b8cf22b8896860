//! Chooses what the charts show of a program and its hardware.

use std::collections::BTreeMap;

use super::chart::{COLOURS, Chart, Layer, Style, Unit};
use super::frames::FrameSteps;
use super::pack::{Pack, Steps};
use crate::model::{Span, quantities as q, within};
use crate::report::sentences;
use crate::timeline::{Join, Operation, Program, Track};

/// Loads are averaged over this many frames.
const FRAMES_TO_SMOOTH: f64 = 8.0;

/// CPUs of one kind and highest clock.
struct Cluster {
    name: String,
    cpus: Vec<u32>,
}

/// Every chart, with no layers where there is nothing to draw.
pub fn charts(program: Option<&Program>, frames: Option<&FrameSteps>, join: &Join, pack: &mut Pack) -> Vec<Chart> {
    let clusters = clusters(join);
    let mut charts = match frames {
        Some(frames) => frame_charts(frames),
        None => Vec::from_iter(program.map(|program| kernel_times(program, pack))),
    };
    charts.push(cpu_clocks(&clusters, join, pack));
    charts.extend(program.filter(|_| clusters.len() > 1).map(|program| placement(program, &clusters, pack)));
    charts.extend([
        device_load(program, join, pack),
        device_clocks(program, join, pack),
        power(program, join, pack),
        temperatures(join, pack),
    ]);
    charts
}

fn smoothing(program: Option<&Program>, window: Span) -> f64 {
    let frames: f64 = program.iter().flat_map(|program| program.frames()).map(|frame| f64::from(frame.count)).sum();
    if frames > 0.0 { FRAMES_TO_SMOOTH * window.seconds() / frames } else { 0.0 }
}

fn layer(name: impl Into<String>, colour: usize, style: Style, tracks: impl IntoIterator<Item = Steps>) -> Layer {
    Layer { name: name.into(), colour, style, tracks: tracks.into_iter().collect() }
}

fn packed<'a>(tracks: impl IntoIterator<Item = &'a Track>, pack: &mut Pack) -> Vec<Steps> {
    tracks.into_iter().filter_map(|track| pack.levels(track.steps(pack.window))).collect()
}

fn frame_charts(frames: &FrameSteps) -> Vec<Chart> {
    let times = Chart::new("Frame time", Unit::Seconds, vec![layer("frame", 0, Style::Line, [frames.times])]);
    let parts = frames.phases.iter();
    let parts = parts.map(|&(phase, steps)| layer(sentences::phase(phase), phase as usize, Style::Stacked, [steps]));
    vec![Chart { main: true, ..times }, Chart::new("The frame's parts", Unit::Seconds, parts.collect())]
}

/// Stands in for frame time when a program has no frames.
fn kernel_times(program: &Program, pack: &mut Pack) -> Chart {
    let kernels = program.operations().iter().filter(|operation| operation.name().is_kernel());
    let ranked = kernels.filter(|kernel| kernel.usage.iter().any(|usage| usage.timed > 0.0)).map(|kernel| {
        let busy: f64 = kernel.usage.iter().map(|usage| f64::from(usage.running)).sum();
        (busy, kernel.name().label().to_owned(), kernel)
    });
    let times = |kernel: &Operation| {
        let timed = || kernel.usage.iter().filter(|usage| usage.timed > 0.0);
        vec![Steps {
            spans: pack.spans(timed().map(|usage| usage.span)),
            values: pack.floats(timed().map(|usage| (usage.running / usage.timed).into())),
            counts: Some(pack.integers(timed().map(|usage| usage.timed.ceil() as i64))),
            peaks: None,
        }]
    };
    Chart { main: true, ..foremost("Kernel time", Unit::Seconds, "costliest", ranked.collect(), times) }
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

fn cpu_clocks(clusters: &[Cluster], join: &Join, pack: &mut Pack) -> Chart {
    let mut layers = Vec::new();
    for (colour, cluster) in clusters.iter().enumerate() {
        let cores = || cluster.cpus.iter().map(|cpu| &join.cores[cpu]);
        layers.push(layer(&cluster.name, colour, Style::Line, packed(cores().filter_map(|core| core.frequency), pack)));
        let limits = cores().filter_map(|core| Some((core.limit?, core.max_frequency?)));
        layers.extend(lowered_limit(limits.collect(), colour, pack));
    }
    Chart::new("CPU clocks", Unit::Hertz, layers)
}

/// A limit that stays at the highest clock says nothing.
fn lowered_limit(limits: Vec<(&Track, f64)>, colour: usize, pack: &mut Pack) -> Option<Layer> {
    let window = pack.window;
    let lowered =
        limits.iter().any(|(limit, highest)| limit.min(&[window]).is_some_and(|lowest| lowest < highest * 0.99));
    lowered.then(|| layer("limit", colour, Style::Dashed, packed(limits.iter().map(|limit| limit.0), pack)))
}

fn placement(program: &Program, clusters: &[Cluster], pack: &mut Pack) -> Chart {
    let window = pack.window;
    let layers = clusters.iter().enumerate().map(|(colour, cluster)| {
        let busy = within(&program.threads, window).map(|(usage, _)| {
            let inside = usage.on_cpus.iter().filter(|(cpu, _)| cluster.cpus.binary_search(cpu).is_ok());
            let during = Span::new(usage.since, usage.at);
            (during, inside.map(|(_, time)| time.as_secs_f64()).sum::<f64>() / during.seconds())
        });
        layer(&cluster.name, colour, Style::Stacked, pack.levels(busy))
    });
    let chart = Chart::new("Cores kept busy by the program", Unit::Cores, layers.collect());
    Chart { smoothing: smoothing(Some(program), window), ..chart }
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

fn device_load(program: Option<&Program>, join: &Join, pack: &mut Pack) -> Chart {
    // A busy counter misses nothing between samples, so it replaces the gauge. But TI's counters grow in lumps, one
    // a report, and its gauges are already means from one report to the next.
    let (devices, mut counters) = (join.history.tracks(&q::DEVICE_INFO), join.history.tracks(&q::DEVICE_BUSY));
    counters.retain(|([device, _], _)| !devices.iter().any(|([id, _, driver, _], _)| id == device && *driver == "ti"));
    let loads = join.history.tracks(&q::DEVICE_UTILIZATION).into_iter().chain(counters);
    let loads = relevant(program, loads.collect::<BTreeMap<_, _>>().into_iter().collect());
    let window = pack.window;
    let ranked = loads.iter().map(|&([device, engine], load)| {
        let only_engine = loads.iter().filter(|([other, _], _)| *other == device).count() == 1;
        let name = device_name(join, device);
        let name = if only_engine { name } else { format!("{name} {engine}") };
        (load.mean(&[window]).unwrap_or_default(), name, load)
    });
    let chart = foremost("Device load", Unit::Ratio, "busiest", ranked.collect(), |load| packed([load], pack));
    Chart { smoothing: smoothing(program, window), ..chart }
}

fn device_clocks(program: Option<&Program>, join: &Join, pack: &mut Pack) -> Chart {
    let mut clocks = join.history.tracks(&q::DEVICE_FREQUENCY);
    clocks.retain(|([_, clock], _)| *clock == "core");
    let mut layers = Vec::new();
    for (colour, (labels, clock)) in relevant(program, clocks).into_iter().take(COLOURS).enumerate() {
        layers.push(layer(device_name(join, labels[0]), colour, Style::Line, packed([clock], pack)));
        let highest = join.history.track(&q::DEVICE_FREQUENCY_MAX, labels).and_then(Track::latest);
        let limit = join.history.track(&q::DEVICE_FREQUENCY_LIMIT, labels).zip(highest);
        layers.extend(lowered_limit(limit.into_iter().collect(), colour, pack));
    }
    Chart::new("Device clock", Unit::Hertz, layers)
}

fn power(program: Option<&Program>, join: &Join, pack: &mut Pack) -> Chart {
    let devices = join.history.tracks(&q::DEVICE_POWER).into_iter().map(|([device], track)| ([device, ""], track));
    let devices = relevant(program, devices.collect()).into_iter();
    let devices = devices.map(|([device, _], track)| (device_name(join, device), track));
    let cpus = join.history.tracks(&q::CPU_ENERGY).into_iter().map(|([_, name], track)| (format!("CPU {name}"), track));
    let window = pack.window;
    let ranked = devices.chain(cpus).filter_map(|(name, track)| Some((track.mean(&[window])?, name, track)));
    let chart = foremost("Power", Unit::Watts, "largest", ranked.collect(), |track| packed([track], pack));
    Chart { smoothing: smoothing(program, window), ..chart }
}

fn temperatures(join: &Join, pack: &mut Pack) -> Chart {
    let window = pack.window;
    let sensors = join.history.tracks(&q::TEMPERATURE);
    let ranked = sensors.iter().filter_map(|&([sensor, name], temperature)| {
        let ambiguous = sensors.iter().filter(|([_, other], _)| *other == name).count() > 1;
        let name = if ambiguous { format!("{name} ({sensor})") } else { name.to_owned() };
        Some((temperature.max(&[window])?, name, temperature))
    });
    let mut chart = foremost("Temperatures", Unit::Celsius, "hottest", ranked.collect(), |track| packed([track], pack));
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
fn foremost<T>(
    title: &'static str,
    unit: Unit,
    superlative: &str,
    mut ranked: Vec<(f64, String, T)>,
    mut tracks: impl FnMut(T) -> Vec<Steps>,
) -> Chart {
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let count = ranked.len();
    ranked.truncate(COLOURS);
    // By name, so that a live page's lines keep their colours.
    ranked.sort_by(|a, b| a.1.cmp(&b.1));
    let shown = ranked.into_iter().enumerate();
    let layers = shown.map(|(colour, (_, name, each))| layer(name, colour, Style::Line, tracks(each)));
    let note = if count > COLOURS { format!("The {COLOURS} {superlative} of {count}. ") } else { String::new() };
    Chart { note, ..Chart::new(title, unit, layers.collect()) }
}
