//! Programs' kernels, transfers and frames.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::encoding::{
    DescriptorEncoder, MetricEncoder, NativeHistogram, NativeHistogramBuckets, NoLabelSet,
};

use super::{Family, Section};
use crate::explain::Cause;
use crate::model::{AppId, Owner, ThrottleReason};
use crate::timeline::histogram::ZERO_THRESHOLD;
use crate::timeline::{App, Durations, FrameTotals, Histogram, OperationTotals, Phase, Stats, Totals};

/// Eight buckets for each doubling, as Prometheus's own clients have by default.
const NATIVE_SCHEMA: i32 = 3;

const KERNEL: &[&str] = &["app", "device", "kernel"];
const TRANSFER: &[&str] = &["app", "device", "direction"];

const LAUNCHES: Family = Family::counter("accel_kernel_launches_total", KERNEL, "Launches of the kernel, timed or not");
const TIMED: Family = Family::counter("accel_kernel_timed_total", KERNEL, "Launches of the kernel that were timed");
const DURATION: Family =
    Family::histogram("accel_kernel_duration_seconds", KERNEL, "Time from the kernel's start to its end on the device");
const WAIT: Family =
    Family::histogram("accel_kernel_wait_seconds", KERNEL, "Time from the kernel's launch to its start");
const TRANSFER_BYTES: Family =
    Family::counter("accel_transfer_bytes_total", TRANSFER, "Bytes that were asked to be moved");
const TRANSFER_DURATION: Family = Family::histogram(
    "accel_transfer_duration_seconds",
    TRANSFER,
    "Time from a transfer's start to its end on the device",
);
const FRAME_DURATION: Family = Family::histogram(
    "accel_frame_duration_seconds",
    &["app", "throttle"],
    "Frame time, by the throttle in force on the hardware that the frame used, or none",
);
const FRAME_WORK: Family = Family::histogram(
    "accel_frame_work_seconds",
    &["app", "throttle"],
    "Frame time less the time spent idle, waiting for a timer, a camera, the display or a request",
);
const FRAME_HITCHES: Family = Family::counter(
    "accel_frame_hitches_total",
    &["app", "cause"],
    "Single frames that took over twice as long as those around them, by their largest cause; counted every few seconds",
);
const FRAME_PHASE: Family = Family::counter(
    "accel_frame_phase_seconds_total",
    &["app", "phase"],
    "Frame time split into host_work, host_blocked, kernels, transfers, queueing, idle and compilation",
);
const SLOWDOWN: Family = Family::gauge(
    "accel_slowdown_seconds",
    &["app", "cause"],
    "Time that the cause adds to each frame's work now, worked out every few seconds",
);
const PROGRAMS: Family = Family::gauge("accel_probe_programs", &[], "Programs that are reporting now");
const LOST: Family =
    Family::counter("accel_probe_lost_records_total", &["reason"], "Records and timings that probes had to give up");

type Labelled<'a> = ([&'a str; 3], &'a Owner, &'a OperationTotals);

pub fn section() -> Section {
    let kernels = [LAUNCHES, TIMED, DURATION, WAIT, TRANSFER_BYTES, TRANSFER_DURATION];
    Section {
        title: "Programs",
        families: [&kernels[..], &[FRAME_DURATION, FRAME_WORK, FRAME_HITCHES, FRAME_PHASE, SLOWDOWN, PROGRAMS, LOST]]
            .concat(),
    }
}

/// Frame histograms exist from the start for the throttles that are `possible` on this host; the rest would be a
/// third of a scrape, and stay empty.
pub fn write(totals: &Totals, possible: &[ThrottleReason], encoder: &mut DescriptorEncoder) -> fmt::Result {
    let apps = totals.apps();
    let owned: Vec<_> = apps.iter().map(|app| (app, app.exported())).collect();
    let all = owned
        .iter()
        .flat_map(|(app, series)| series.iter().map(move |series| (labels(app, series), &app.owner, &**series)));
    let (kernels, transfers): (Vec<_>, Vec<_>) = all.partition(|(.., series)| series.name.is_kernel());
    let mut counter = |family: Family, of: &[Labelled], value: fn(&Stats) -> u64| {
        family.write_owned(
            encoder,
            of.iter().map(|&(labels, owner, series)| (labels, owner, value(&series.stats.lock()) as f64)),
        )
    };
    counter(LAUNCHES, &kernels, |stats| stats.launches)?;
    counter(TIMED, &kernels, |stats| stats.timed)?;
    counter(TRANSFER_BYTES, &transfers, |stats| stats.work)?;
    let mut histogram = |family: Family, of: &[Labelled], value: fn(&Stats) -> &Histogram| {
        family.write_with(encoder, of.iter().copied(), |encoder, series| {
            write_histogram(encoder, value(&series.stats.lock()))
        })
    };
    histogram(DURATION, &kernels, |stats| &stats.duration)?;
    histogram(WAIT, &kernels, |stats| &stats.wait)?;
    histogram(TRANSFER_DURATION, &transfers, |stats| &stats.duration)?;

    let framed: Vec<_> = apps.iter().filter_map(|app| Some((app, app.frames.lock().clone()?))).collect();
    let mut by_throttle = |family: Family, of: fn(&FrameTotals) -> &Durations| {
        let histograms = framed.iter().flat_map(|(app, frames)| {
            let shown = of(frames).iter().filter(|(throttle, histogram)| {
                histogram.count() > 0 || throttle.is_none_or(|reason| possible.contains(&reason))
            });
            shown.map(|(throttle, histogram)| {
                ([&*app.name, throttle.map_or("none", ThrottleReason::name)], &app.owner, histogram)
            })
        });
        family.write_with(encoder, histograms, write_histogram)
    };
    by_throttle(FRAME_DURATION, |frames| &frames.durations)?;
    by_throttle(FRAME_WORK, |frames| &frames.work)?;
    let hitches = framed.iter().flat_map(|(app, frames)| {
        let count = |cause: Cause| frames.hitches.get(cause.name()).map_or(0.0, |&count| count as f64);
        Cause::all().map(move |cause| ([&*app.name, cause.name()], &app.owner, count(cause)))
    });
    FRAME_HITCHES.write_owned(encoder, hitches)?;
    // A frame log has no parts to give.
    let split = framed.iter().filter(|(_, frames)| frames.phase_seconds.iter().any(|&seconds| seconds > 0.0));
    let phases = split.flat_map(|(app, frames)| {
        let parts = Phase::ALL.into_iter().zip(frames.phase_seconds);
        parts.map(|(phase, seconds)| ([&*app.name, phase.name()], &app.owner, seconds))
    });
    FRAME_PHASE.write_owned(encoder, phases)?;

    let counts = totals.counts();
    PROGRAMS.write_one(encoder, Some(counts.programs as f64))?;
    LOST.write(encoder, counts.losses.iter().map(|(reason, &count)| ([reason.name()], count as f64)))
}

pub fn write_slowdowns(by_app: &BTreeMap<AppId, BTreeMap<Cause, f64>>, encoder: &mut DescriptorEncoder) -> fmt::Result {
    let series = by_app.iter().flat_map(|(app, causes)| {
        causes.iter().map(|(cause, &seconds)| ([&*app.name, cause.name()], &app.owner, seconds))
    });
    SLOWDOWN.write_owned(encoder, series)
}

fn labels<'a>(app: &'a App, series: &'a OperationTotals) -> [&'a str; 3] {
    [&app.name, &series.name.device, series.name.label()]
}

fn write_histogram(encoder: &mut MetricEncoder, histogram: &Histogram) -> fmt::Result {
    let (mut spans, mut deltas) = (Vec::<(i32, u32)>::new(), Vec::new());
    let (mut next_index, mut last_count) = (0, 0);
    for (index, count) in histogram.exponential_buckets(NATIVE_SCHEMA) {
        match spans.last_mut() {
            Some((_, length)) if index == next_index => *length += 1,
            _ => spans.push((index - next_index, 1)),
        }
        deltas.push(count as i64 - last_count);
        (next_index, last_count) = (index + 1, count as i64);
    }
    if spans.is_empty() {
        // With no span at all, Prometheus would take it for a classic histogram.
        spans.push((0, 0));
    }
    let native = NativeHistogram {
        schema: NATIVE_SCHEMA,
        zero_threshold: ZERO_THRESHOLD,
        zero_count: histogram.zero_count(),
        negative: NativeHistogramBuckets { spans: &[], deltas: &[] },
        positive: NativeHistogramBuckets { spans: &spans, deltas: &deltas },
        created: None,
    };
    let classic = histogram.classic_buckets();
    encoder.encode_histogram_with_native::<NoLabelSet>(histogram.sum(), histogram.count(), &classic, None, native)
}
