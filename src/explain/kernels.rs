//! Each kernel's distribution, and where its spread lies.

use std::sync::Arc;

use super::{KernelSummary, Spread, SpreadPlace, TransferSummary, hardware};
use crate::model::statistics::quantile;
use crate::timeline::{App, Frame, Histogram, History, Operation, Phase, Program, Stats};

/// With fewer, the 95th percentile is just the first launch's warm-up.
const FEWEST_FOR_A_SPREAD: u64 = 21;
/// Of a kernel's time: a narrower spread is the timer's own.
const STEADY_SHARE: f64 = 0.05;
/// Of a kernel's time: the most that the method may add for that to be trusted.
const TRUSTED_ERROR: f64 = 0.1;
const NEARLY_ALL: f64 = 0.9;
/// Launches a frame.
const IN_MOST_FRAMES: f64 = 0.5;
/// Chance gives a frame's mean the whole of its expected spread, and a busy machine alone about half of it.
const STEADIER_THAN_CHANCE: f64 = 0.75;

pub fn summaries(
    apps: &[Arc<App>],
    program: Option<&Program>,
    history: &History,
) -> (Vec<KernelSummary>, Vec<TransferSummary>) {
    let (mut kernels, mut transfers) = (Vec::new(), Vec::new());
    let operations = program.map_or(&[][..], Program::operations);
    let frames = program.map_or(&[][..], Program::frames);
    let (frame_count, host_width) =
        (frames.iter().map(|frame| f64::from(frame.count)).sum::<f64>(), host_width(frames));
    let host_spread = |kernel: &Operation| {
        if frames.is_empty() {
            return (kernel.gaps.count() >= FEWEST_FOR_A_SPREAD).then(|| width(&kernel.gaps));
        }
        let launches = kernel.usage.iter().map(|usage| f64::from(usage.launches)).sum::<f64>() / frame_count;
        host_width.filter(|_| launches >= IN_MOST_FRAMES).map(|seconds| seconds / launches.max(1.0))
    };
    let alone = program.filter(|_| apps.is_empty());
    let rows = || operations.iter().filter(|own| !own.is_between_devices);
    let of_the_program = alone.iter().flat_map(|program| rows().map(|own| (&program.app, own.totals.clone())));
    for (app, series) in
        apps.iter().flat_map(|app| app.series().into_iter().map(move |series| (app, series))).chain(of_the_program)
    {
        let mut stats = series.stats.lock().clone();
        let own = operations.iter().find(|own| Arc::ptr_eq(&own.totals, &series));
        if let Some(Operation { own, .. }) = own.filter(|_| alone.is_some()) {
            let method = stats.method;
            stats = own.clone();
            stats.method = method;
            let shares_it = |other: &&Operation| other.is_between_devices && Arc::ptr_eq(&other.totals, &series);
            operations.iter().filter(shares_it).for_each(|other| stats.absorb(&other.own));
        }
        let is_of_several_shapes = program.zip(own).is_some_and(|(program, own)| is_of_several_shapes(program, own));
        let (name, app, device) =
            (series.name.label().to_owned(), app.name.to_string(), series.name.device.to_string());
        if stats.launches == 0 {
            continue;
        }
        if !series.name.is_kernel() {
            let mean_seconds = stats.duration.mean();
            transfers.push(TransferSummary {
                direction: name,
                app,
                device,
                count: stats.launches,
                bytes: stats.work,
                mean_seconds,
            });
            continue;
        }
        let too_short = stats.duration.quantile(0.5).is_some_and(|usual| stats.method.error > TRUSTED_ERROR * usual);
        kernels.push(KernelSummary {
            name,
            app,
            device_model: hardware::model(history, &device).map(String::from),
            device,
            launches: stats.launches,
            timed: stats.timed,
            mean_seconds: stats.duration.mean(),
            p50_seconds: stats.duration.quantile(0.5),
            p99_seconds: stats.duration.quantile(0.99),
            max_seconds: stats.duration.max(),
            wait_p50_seconds: stats.wait.quantile(0.5),
            spread: spread(&stats, own.and_then(host_spread).unwrap_or(0.0)).filter(|_| !too_short),
            api: stats.method.api,
            too_short,
            is_of_several_shapes,
            durations: stats.duration,
        });
    }
    let cost = |kernel: &KernelSummary| kernel.launches as f64 * kernel.mean_seconds.unwrap_or(0.0);
    kernels.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    transfers.sort_by_key(|transfer| std::cmp::Reverse(transfer.bytes));
    (kernels, transfers)
}

/// Whether a kernel is launched several times a frame, with times that differ by their place in it and not by chance.
fn is_of_several_shapes(program: &Program, kernel: &Operation) -> bool {
    let launches = quantile(kernel.usage.iter().map(|usage| usage.launches.into()), 0.5);
    let timed = kernel.usage.iter().filter(|usage| usage.timed > 0.0);
    let means: Vec<f64> = timed.map(|usage| f64::from(usage.running / usage.timed)).collect();
    let of_means = quantile(means.iter().copied(), 0.95) - quantile(means.iter().copied(), 0.05);
    // A sample of a frame's launches has a mean that varies either way.
    let is_sampled = (kernel.own.timed as f64) < NEARLY_ALL * kernel.own.launches as f64;
    let by_chance = width(&kernel.own.duration) / launches.sqrt();
    !program.frames().is_empty() && launches > 1.0 && (is_sampled || of_means < STEADIER_THAN_CHANCE * by_chance)
}

fn width(histogram: &Histogram) -> f64 {
    histogram.quantile(0.95).zip(histogram.quantile(0.05)).map_or(0.0, |(high, low)| high - low)
}

/// That of the host's part of a frame. The gaps between launches also hold idleness and unseen waits.
fn host_width(frames: &[Frame]) -> Option<f64> {
    let host = |frame: &Frame| Some(frame.host_and_device()?.0 + frame.phase(Phase::HostBlocked)?);
    // Older frames may have been merged, and means spread less.
    let hosts: Vec<f64> = frames.iter().rev().take_while(|frame| frame.count == 1).filter_map(host).collect();
    let at = |share| quantile(hosts.iter().copied(), share);
    (hosts.len() as u64 >= FEWEST_FOR_A_SPREAD).then(|| at(0.95) - at(0.05))
}

fn spread(stats: &Stats, host_seconds: f64) -> Option<Spread> {
    let typical = stats.duration.quantile(0.5).filter(|_| stats.timed >= FEWEST_FOR_A_SPREAD)?;
    let (device_seconds, queueing_seconds) = (width(&stats.duration), width(&stats.wait));
    let places = [
        (SpreadPlace::Steady, typical * STEADY_SHARE),
        (SpreadPlace::Device, device_seconds),
        (SpreadPlace::Queueing, queueing_seconds),
        (SpreadPlace::Host, host_seconds),
    ];
    let (mostly, _) = places.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Spread { mostly, device_seconds, queueing_seconds, host_seconds })
}
