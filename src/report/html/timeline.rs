//! The charts, one under another on one time axis.

use std::fmt::{self, Write};

use super::axis::time_ticks;
use super::columns::share;
use super::markup::prose;
use super::series::charts;
use super::throttles::Throttles;
use crate::explain::{Report, Slowdown};
use crate::model::{Span, Time, quantities as q, within};
use crate::report::sentences;
use crate::report::words::{duration, moment};
use crate::timeline::{Join, Program};

/// How many stretches of the frame chart have a tooltip.
const TOOLTIPS: u32 = 80;

pub fn write(page: &mut String, program: Option<&Program>, join: &Join, report: &Report) -> fmt::Result {
    let window = program.and_then(Program::span).or_else(|| sampled(join));
    let Some(window) = window.filter(|window| window.end > window.start) else { return Ok(()) };
    page.write_str("<section><h2>Over time</h2>")?;
    if program.is_some() {
        let summary = [Some(sentences::frames(&report.frames)), sentences::mean_frame(&report.frames)];
        writeln!(
            page,
            "<p class=\"note\">{}</p>",
            prose(&summary.into_iter().flatten().collect::<Vec<_>>().join(" "))
        )?;
    }
    let throttles = Throttles::during(program, join, window, report);
    throttles.write_lanes(page)?;

    let behind = throttles.shading() + &time_axis(window)?;
    let onsets: String = report.slowdowns.iter().map(|slowdown| onset_line(slowdown, window)).collect();
    let (drawn, empty): (Vec<_>, Vec<_>) =
        charts(program, join, window).into_iter().partition(|chart| !chart.layers.is_empty());
    for chart in drawn {
        let mut in_front = onsets.clone();
        if let Some(program) = program.filter(|_| chart.tall) {
            in_front.extend(report.slowdowns.first().map(|slowdown| onset_label(slowdown, window)));
            write_tooltips(&mut in_front, program, window)?;
        }
        chart.write(page, &behind, &in_front)?;
    }
    if !empty.is_empty() {
        let titles: Vec<_> = empty.iter().map(|chart| chart.title).collect();
        write!(page, "<p class=\"note missing\">No readings for: {}.</p>", titles.join(" · "))?;
    }
    page.write_str("</section>\n")
}

/// With no program, the charts cover what is kept of the hardware's past.
fn sampled(join: &Join) -> Option<Span> {
    let history = join.history;
    let all = Span::new(Time(0), history.newest());
    let cpus = history.tracks(&q::CPU_BUSY).into_iter().map(|(_, track)| track);
    let others = [history.tracks(&q::TEMPERATURE), history.tracks(&q::DEVICE_UTILIZATION)];
    let tracks = cpus.chain(others.into_iter().flatten().map(|(_, track)| track));
    // A value that never changes keeps its first moment for ever, so the end of each first step is what counts.
    let firsts: Vec<Span> = tracks.filter_map(|track| Some(track.steps(all).next()?.0)).collect();
    let first_change = firsts.iter().map(|step| step.end).filter(|&end| end < all.end).min();
    Some(Span::new(first_change.or(firsts.iter().map(|step| step.start).min())?, all.end))
}

fn percent(window: Span, at: Time) -> String {
    format!("{:.2}%", share(window, at) * 100.0)
}

fn time_axis(window: Span) -> Result<String, fmt::Error> {
    let mut axis = String::new();
    for (seconds, label) in time_ticks(window.seconds()) {
        let x = format!("{:.2}%", seconds / window.seconds() * 100.0);
        write!(
            axis,
            "<line class=\"grid\" x1=\"{x}\" x2=\"{x}\" y2=\"100%\"/><text x=\"{x}\" y=\"100%\" dy=\"1.3em\">{label}</text>"
        )?;
    }
    Ok(axis)
}

fn onset_line(slowdown: &Slowdown, window: Span) -> String {
    format!("<line class=\"onset\" x1=\"{0}\" x2=\"{0}\" y2=\"100%\"/>", percent(window, slowdown.at))
}

fn onset_label(slowdown: &Slowdown, window: Span) -> String {
    let unit = if slowdown.kernel.is_some() { "launch" } else { "frame" };
    let side = if share(window, slowdown.at) > 0.5 { "end" } else { "start" };
    let (x, number) = (percent(window, slowdown.at), slowdown.first_frame + 1);
    format!("<text class=\"onset {side}\" x=\"{x}\" y=\"-5\">slower from {unit} {number}</text>")
}

fn write_tooltips(markup: &mut String, program: &Program, window: Span) -> fmt::Result {
    let edge = |index: u32| window.start + window.end.since(window.start) / TOOLTIPS * index;
    markup.write_str("<g class=\"hover\">")?;
    for stretch in (0..TOOLTIPS).map(|index| Span::new(edge(index), edge(index + 1))) {
        let frames = within(program.frames(), stretch).map(|(frame, _)| frame);
        let Some(longest) = frames.max_by(|a, b| a.duration().total_cmp(&b.duration())) else { continue };
        let (x, width) = (percent(window, stretch.start), 100.0 / f64::from(TOOLTIPS));
        let (number, at) = (longest.number + 1, moment(longest.span.start.seconds_since(window.start)));
        let took = duration(longest.duration());
        write!(
            markup,
            "<rect x=\"{x}\" width=\"{width}%\" height=\"100%\"><title>Longest here: frame {number}, {took}, at {at}</title></rect>"
        )?;
    }
    markup.write_str("</g>")
}
