//! Each kernel's distribution, and the transfers.

use std::ops::RangeInclusive;

use maud::{Markup, html};

use super::layers::device_name;
use crate::explain::{KernelSummary, Report};
use crate::report::sentences;
use crate::report::words::{bytes, count, duration, percent};
use crate::timeline::histogram::SCHEMA;
use crate::timeline::{Histogram, Join};

const MOST_KERNELS: usize = 90;
const MOST_TRANSFERS: usize = 30;
/// At the finest schema, the fewest bars span a doubling, so that a steady kernel looks steady.
const BARS: RangeInclusive<i32> = 32..=64;
const HEIGHT: f64 = 40.0;

pub fn section(report: &Report, join: &Join) -> Markup {
    let Some(first) = report.kernels.first() else { return html! {} };
    let cost = |kernel: &KernelSummary| kernel.launches as f64 * kernel.mean_seconds.unwrap_or_default();
    let whole: f64 = report.kernels.iter().map(cost).sum();
    let several_apps = report.kernels.iter().any(|kernel| kernel.app != first.app);
    let several_devices = report.kernels.iter().any(|kernel| kernel.device != first.device);
    let on = |kernel: &KernelSummary| format!(" on {}", device_name(join, &kernel.device));
    html! {
        section {
            h2 { "Kernels" @if !several_devices { (on(first)) } }
            p.note {
                "Run times, costliest kernel first, each on a logarithmic scale of its own. "
                @if report.kernels.iter().any(|kernel| kernel.spread.is_some()) { (sentences::SPREAD_KEY) }
                @if report.kernels.iter().any(|kernel| kernel.too_short) { " " (sentences::TOO_SHORT_KEY) }
            }
            div.kernels {
                @for kernel in report.kernels.iter().take(MOST_KERNELS) {
                    figure.kernel {
                        figcaption { h3 { (kernel.name) } }
                        p.note {
                            (count(kernel.launches as f64)) " launch" @if kernel.launches != 1 { "es" }
                            @if several_apps { " by " (kernel.app) }
                            @if several_devices { (on(kernel)) }
                            @if kernel.timed < kernel.launches { ", " (count(kernel.timed as f64)) " timed" }
                            @if whole > 0.0 { " · " (percent(cost(kernel) / whole)) " of the time" }
                            @if kernel.too_short { " · too short" }
                        }
                        (distribution(&kernel.durations))
                        (quantiles(kernel))
                    }
                }
            }
            @if let rest @ 1.. = report.kernels.len().saturating_sub(MOST_KERNELS) {
                p.note.missing { (rest) " cheaper kernels are not shown; the JSON report has them all." }
            }
        }
    }
}

fn quantiles(kernel: &KernelSummary) -> Markup {
    let time = |name, seconds| html! { div { dt { (name) } dd { (duration_or_dash(seconds)) } } };
    html! {
        dl {
            (time("p50", kernel.p50_seconds)) (time("p99", kernel.p99_seconds))
            (time("max", kernel.max_seconds)) (time("wait", kernel.wait_p50_seconds))
        }
        @if let Some(spread) = &kernel.spread { p { span.note { "Spread:" } " " (sentences::spread(spread)) } }
    }
}

fn duration_or_dash(seconds: Option<f64>) -> String {
    seconds.map_or("–".to_owned(), duration)
}

fn distribution(durations: &Histogram) -> Markup {
    let reach = |buckets: &[(i32, u64)]| Some(buckets.last()?.0 - buckets.first()?.0 + 1);
    let mut schemas = (0..=SCHEMA).rev().map(|schema| (schema, durations.exponential_buckets(schema)));
    let fitting = schemas
        .find_map(|(schema, buckets)| Some((schema, reach(&buckets).filter(|reach| reach <= BARS.end())?, buckets)));
    let Some((schema, reach, buckets)) = fitting else { return html! {} };
    let bars = (reach + 2).max(*BARS.start());
    // Bucket `i` ends at edge `i`.
    let left_edge = buckets[0].0 - 1 - (bars - reach) / 2;
    let tallest = buckets.iter().map(|bucket| bucket.1).max().unwrap_or(1) as f64;
    let bar = |(index, launches): (i32, u64)| {
        // A lone outlier must still show.
        let height = (launches as f64 / tallest * HEIGHT).max(2.0);
        format!("M{} {HEIGHT}v-{height:.0}h.85V{HEIGHT}z", index - 1 - left_edge)
    };
    let seconds = |along: f64| ((f64::from(left_edge) + along * f64::from(bars)) / f64::from(1 << schema)).exp2();
    html! {
        svg role="img" aria-label="Distribution of run times" {
            svg viewBox={ "0 0 " (bars) " " (HEIGHT) } preserveAspectRatio="none" {
                path.c0 d={ @for bucket in buckets { (bar(bucket)) } } {}
            }
            line x2="100%" y1="100%" y2="100%" {}
            @for (along, side) in [(0.0, "start"), (0.5, ""), (1.0, "end")] {
                text class=(side) x={ (along * 100.0) "%" } y="100%" dy="1.3em" { (duration(seconds(along))) }
            }
        }
    }
}

pub fn transfers(report: &Report, join: &Join) -> Markup {
    html! {
        @if !report.transfers.is_empty() {
            section {
                h2 { "Transfers" }
                table {
                    tr { @for title in ["Direction", "Device", "Count", "Moved", "Mean"] { th { (title) } } }
                    @for transfer in report.transfers.iter().take(MOST_TRANSFERS) {
                        tr {
                            td { (transfer.direction) }
                            td { (device_name(join, &transfer.device)) }
                            td { (count(transfer.count as f64)) }
                            td { (bytes(transfer.bytes as f64)) }
                            td { (duration_or_dash(transfer.mean_seconds)) }
                        }
                    }
                }
            }
        }
    }
}
