//! The report for a terminal.

use super::advice::is_advised;
use super::words::{bytes, duration};
use super::{activity, advice, evidence, sentences, steps};
use crate::explain::{Report, Slowdown};

const WIDTH: usize = 110;
pub(super) const MOST_KERNELS: usize = 30;
const LONGEST_NAME: usize = 60;
const LONGEST_HASH: usize = 17;

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    if report.simulated {
        paragraph(&mut out, "", sentences::SIMULATED);
    }
    if let Some(app) = report.app.as_ref().filter(|_| report.owner.is_known()) {
        paragraph(&mut out, "", &format!("{app} in {}.", report.owner));
    }
    if !report.leads_with_a_slowdown() {
        paragraph(&mut out, "", &sentences::all_clear(report));
    }
    for (index, each) in report.slowdowns.iter().enumerate() {
        out += if index > 0 || !report.leads_with_a_slowdown() { "\n" } else { "" };
        slowdown(&mut out, report, each);
    }
    sentences::hitches(report).iter().for_each(|hitch| paragraph(&mut out, "", hitch));
    for remark in sentences::throttle_remarks(report) {
        paragraph(&mut out, "", &remark.sentence);
        remark.advice.inspect(|advice| paragraph(&mut out, "Try: ", advice));
    }
    if report.frames.count > 0 || !report.kernels.is_empty() {
        out.push('\n');
        paragraph(&mut out, "", &sentences::frames(&report.frames));
        sentences::mean_frame(&report.frames).inspect(|sentence| paragraph(&mut out, "", sentence));
        report.activity.iter().for_each(|device| paragraph(&mut out, "", &activity::sentence(device)));
    }
    // Before the tables, which can be long.
    for (index, caveat) in sentences::caveats(report).iter().enumerate() {
        out += if index == 0 { "\n" } else { "" };
        paragraph(&mut out, "", caveat);
    }
    kernels(&mut out, report);
    transfers(&mut out, report);
    steps::in_the_users_words(report, out)
}

/// Names come from programs and drivers, so they must not be able to steer a terminal or forge a line.
pub fn printable(text: &str) -> String {
    let is_unsafe = |character: char| {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|each| if is_unsafe(each) { each.escape_default().to_string() } else { each.into() }).collect()
}

pub(super) fn paragraph(out: &mut String, lead: &str, text: &str) {
    let indent = " ".repeat(lead.chars().count());
    let options = textwrap::Options::new(WIDTH).initial_indent(lead).subsequent_indent(&indent).break_words(false);
    *out += &textwrap::fill(&printable(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation));
    out.push('\n');
}

fn slowdown(out: &mut String, report: &Report, slowdown: &Slowdown) {
    paragraph(out, "", &sentences::headline(report, slowdown));
    for finding in &slowdown.causes {
        let lead = format!("{:>10}  ", format!("+{}", duration(finding.seconds)));
        let (parts, facts) =
            (evidence::parts(finding), evidence::sentences(finding, evidence::unit(slowdown)).join(" "));
        paragraph(out, &lead, &format!("{parts} ({}): {facts}", finding.cause.name()));
    }
    for (index, finding) in slowdown.causes.iter().enumerate().filter(|(index, _)| is_advised(slowdown, *index)) {
        paragraph(out, if index == 0 { "Try: " } else { "     " }, advice(report, finding.cause));
    }
}

fn kernels(out: &mut String, report: &Report) {
    let Some(first) = report.kernels.first() else { return };
    let several_apps = report.kernels.iter().any(|kernel| kernel.app != first.app);
    let several_devices = report.kernels.iter().any(|kernel| kernel.device != first.device);
    let time = |seconds: Option<f64>| seconds.map_or("-".into(), duration);
    let mut rows = vec![["Kernel", "launches", "timed", "mean", "p50", "p99", "max", "spread"].map(String::from)];
    for kernel in report.kernels.iter().take(MOST_KERNELS) {
        let app = if several_apps { format!("{}: ", shortened(&kernel.app)) } else { String::new() };
        let device = if several_devices { format!(" on {}", shortened(&kernel.device)) } else { String::new() };
        rows.push([
            format!("{app}{}{device}", shortened(&kernel.name)),
            kernel.launches.to_string(),
            kernel.timed.to_string(),
            time(kernel.mean_seconds),
            time(kernel.p50_seconds),
            time(kernel.p99_seconds),
            time(kernel.max_seconds),
            kernel.spread.as_ref().map_or(if kernel.too_short { "too short" } else { "-" }.into(), sentences::spread),
        ]);
    }
    out.push('\n');
    table(out, &rows);
    if report.kernels.len() > MOST_KERNELS {
        paragraph(
            out,
            "",
            &format!("{} cheaper kernels are not shown; --json has them all.", report.kernels.len() - MOST_KERNELS),
        );
    }
    if !several_devices {
        let model =
            first.device_model.as_ref().filter(|model| **model != first.device).map(|model| format!(" ({model})"));
        paragraph(out, "", &format!("Device: {}{}", first.device, model.unwrap_or_default()));
    }
    if report.kernels.iter().any(|kernel| kernel.spread.is_some()) {
        paragraph(out, "", sentences::SPREAD_KEY);
    }
    if report.kernels.iter().take(MOST_KERNELS).any(|kernel| kernel.too_short) {
        paragraph(out, "", sentences::TOO_SHORT_KEY);
    }
}

fn transfers(out: &mut String, report: &Report) {
    let mut rows = vec![["Transfer", "count", "bytes", "mean", ""].map(String::from)];
    let several_devices = report.transfers.windows(2).any(|pair| pair[0].device != pair[1].device);
    rows.extend(report.transfers.iter().take(MOST_KERNELS).map(|each| {
        let device = if several_devices { shortened(&each.device) } else { String::new() };
        [
            each.direction.clone(),
            each.count.to_string(),
            bytes(each.bytes as f64),
            each.mean_seconds.map_or("-".into(), duration),
            device,
        ]
    }));
    if rows.len() > 1 {
        out.push('\n');
        table(out, &rows);
    }
}

pub(super) fn shortened(name: &str) -> String {
    let name = printable(name);
    // Names that begin alike are told apart by a hash at their end.
    let hash = name.rfind('~').map(|at| &name[at..]).filter(|hash| hash.len() <= LONGEST_HASH).unwrap_or_default();
    let kept: String = name.chars().take(LONGEST_NAME - hash.len()).collect();
    if name.chars().count() > LONGEST_NAME { format!("{kept}…{hash}") } else { name }
}

/// The first and last columns are text; those between are numbers.
pub(super) fn table<const N: usize>(out: &mut String, rows: &[[String; N]]) {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in rows {
        let cell = |(column, (text, &width)): (usize, (&String, &usize))| {
            if column == 0 || column == N - 1 { format!("{text:<width$}") } else { format!("{text:>width$}") }
        };
        *out += row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end();
        out.push('\n');
    }
}
