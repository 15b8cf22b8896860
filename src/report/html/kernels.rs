//! Each kernel's distribution, and the transfers.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use super::markup::Text;
use super::series::device_name;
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

pub fn write(page: &mut String, report: &Report, join: &Join) -> fmt::Result {
    let Some(first) = report.kernels.first() else { return write_transfers(page, report, join) };
    let cost = |kernel: &KernelSummary| kernel.launches as f64 * kernel.mean_seconds.unwrap_or_default();
    let whole: f64 = report.kernels.iter().map(cost).sum();
    let several_apps = report.kernels.iter().any(|kernel| kernel.app != first.app);
    let several_devices = report.kernels.iter().any(|kernel| kernel.device != first.device);
    let on = |kernel: &KernelSummary| format!(" on {}", device_name(join, &kernel.device));

    let place = if several_devices { String::new() } else { on(first) };
    write!(page, "<section><h2>Kernels{}</h2><p class=\"note\">", Text(place))?;
    page.write_str("Run times, costliest kernel first, each on a logarithmic scale of its own. ")?;
    if report.kernels.iter().any(|kernel| kernel.spread.is_some()) {
        page.write_str(sentences::SPREAD_KEY)?;
    }
    page.write_str("</p><div class=\"kernels\">\n")?;
    for kernel in report.kernels.iter().take(MOST_KERNELS) {
        write!(page, "<figure class=\"kernel\"><figcaption><h3>{}</h3></figcaption>", Text(&kernel.name))?;
        let mut facts =
            format!("{} launch{}", count(kernel.launches as f64), if kernel.launches == 1 { "" } else { "es" });
        facts.extend(several_apps.then(|| format!(" by {}", kernel.app)));
        facts.extend(several_devices.then(|| on(kernel)));
        facts.extend((kernel.timed < kernel.launches).then(|| format!(", {} timed", count(kernel.timed as f64))));
        facts.extend((whole > 0.0).then(|| format!(" · {} of the time", percent(cost(kernel) / whole))));
        write!(page, "<p class=\"note\">{}</p>", Text(facts))?;
        write_distribution(page, &kernel.durations)?;
        page.write_str("<dl>")?;
        let times = [
            ("p50", kernel.p50_seconds),
            ("p99", kernel.p99_seconds),
            ("max", kernel.max_seconds),
            ("wait", kernel.wait_p50_seconds),
        ];
        for (name, seconds) in times {
            write!(page, "<div><dt>{name}</dt><dd>{}</dd></div>", seconds.map_or("–".to_owned(), duration))?;
        }
        page.write_str("</dl>")?;
        if let Some(spread) = &kernel.spread {
            write!(page, "<p><span class=\"note\">Spread:</span> {}</p>", sentences::spread(spread))?;
        }
        page.write_str("</figure>\n")?;
    }
    page.write_str("</div>")?;
    if report.kernels.len() > MOST_KERNELS {
        let rest = report.kernels.len() - MOST_KERNELS;
        write!(
            page,
            "<p class=\"note missing\">{rest} cheaper kernels are not shown; the JSON report has them all.</p>"
        )?;
    }
    page.write_str("</section>\n")?;
    write_transfers(page, report, join)
}

fn write_distribution(page: &mut String, durations: &Histogram) -> fmt::Result {
    let reach = |buckets: &[(i32, u64)]| Some(buckets.last()?.0 - buckets.first()?.0 + 1);
    let mut schemas = (0..=SCHEMA).rev().map(|schema| (schema, durations.exponential_buckets(schema)));
    let fitting = schemas
        .find_map(|(schema, buckets)| Some((schema, reach(&buckets).filter(|reach| reach <= BARS.end())?, buckets)));
    let Some((schema, reach, buckets)) = fitting else { return Ok(()) };
    let bars = (reach + 2).max(*BARS.start());
    // Bucket `i` ends at edge `i`.
    let left_edge = buckets[0].0 - 1 - (bars - reach) / 2;
    let tallest = buckets.iter().map(|bucket| bucket.1).max().unwrap_or(1) as f64;

    page.write_str("<svg role=\"img\" aria-label=\"Distribution of run times\">")?;
    write!(page, "<svg viewBox=\"0 0 {bars} {HEIGHT}\" preserveAspectRatio=\"none\"><path class=\"c0\" d=\"")?;
    for (index, launches) in buckets {
        // A lone outlier must still show.
        let height = (launches as f64 / tallest * HEIGHT).max(2.0);
        write!(page, "M{} {HEIGHT}v-{height:.0}h.85V{HEIGHT}z", index - 1 - left_edge)?;
    }
    page.write_str("\"/></svg><line x2=\"100%\" y1=\"100%\" y2=\"100%\"/>")?;
    for (along, side) in [(0.0, "start"), (0.5, ""), (1.0, "end")] {
        let seconds = ((f64::from(left_edge) + along * f64::from(bars)) / f64::from(1 << schema)).exp2();
        write!(
            page,
            "<text class=\"{side}\" x=\"{}%\" y=\"100%\" dy=\"1.3em\">{}</text>",
            along * 100.0,
            duration(seconds)
        )?;
    }
    page.write_str("</svg>")
}

fn write_transfers(page: &mut String, report: &Report, join: &Join) -> fmt::Result {
    if report.transfers.is_empty() {
        return Ok(());
    }
    page.write_str("<section><h2>Transfers</h2><table><tr><th>Direction<th>Device<th>Count<th>Moved<th>Mean")?;
    for transfer in report.transfers.iter().take(MOST_TRANSFERS) {
        write!(page, "<tr><td>{}<td>{}", Text(&transfer.direction), Text(device_name(join, &transfer.device)))?;
        let mean = transfer.mean_seconds.map_or("–".to_owned(), duration);
        write!(page, "<td>{}<td>{}<td>{mean}", count(transfer.count as f64), bytes(transfer.bytes as f64))?;
    }
    page.write_str("</table></section>\n")
}
