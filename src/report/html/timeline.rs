//! The charts, one under another on one time axis.

use std::time::Duration;

use maud::{Markup, html};

use super::axis::time_ticks;
use super::columns::share;
use super::layers::charts;
use super::summary::unbroken;
use super::throttles::ThrottleChart;
use crate::explain::{Report, Slowdown};
use crate::model::{Span, Time, quantities as q, within};
use crate::report::sentences;
use crate::report::words::{duration, moment};
use crate::timeline::{Join, Program};

/// How many stretches of the frame chart have a tooltip.
const TOOLTIPS: u32 = 80;
/// Of the hardware's past, so that the level before a first change is seen too.
const ALWAYS_SHOWN: Duration = Duration::from_secs(600);

pub fn section(program: Option<&Program>, join: &Join, report: &Report) -> Markup {
    let window = program.and_then(Program::span).or_else(|| sampled(join));
    let Some(window) = window.filter(|window| window.end > window.start) else { return html! {} };
    let throttles = ThrottleChart::during(program, join, window, report);
    let behind = html! { (throttles.shading()) (time_axis(window)) };
    let in_front = |is_main_chart: bool| {
        html! {
            @for x in report.slowdowns.iter().map(|slowdown| percent(window, slowdown.at)) {
                line.onset x1=(x) x2=(x) y2="100%" {}
            }
            @if let Some(program) = program.filter(|_| is_main_chart) {
                @if let Some(slowdown) = report.slowdowns.first() { (onset_label(slowdown, window)) }
                g.hover { @for index in 0..TOOLTIPS { (tooltip(program, window, index)) } }
            }
        }
    };
    let (drawn, empty): (Vec<_>, Vec<_>) =
        charts(program, join, window).into_iter().partition(|chart| !chart.layers.is_empty());
    let missing: Vec<_> = empty.iter().map(|chart| chart.title).collect();
    html! {
        section {
            h2 { "Over time" }
            @if program.is_some() {
                p.note {
                    (unbroken(&sentences::frames(&report.frames)))
                    @if let Some(mean) = sentences::mean_frame(&report.frames) { " " (unbroken(&mean)) }
                }
            }
            (throttles.figure())
            @for chart in drawn { (chart.figure(&behind, &in_front(chart.tall))) }
            @if !missing.is_empty() { p.note.missing { "No readings for: " (missing.join(" · ")) "." } }
        }
    }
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
    let recent = firsts.iter().map(|step| step.start).min()?.max(all.end - ALWAYS_SHOWN);
    Some(Span::new(first_change.map_or(recent, |change| change.min(recent)), all.end))
}

fn percent(window: Span, at: Time) -> String {
    format!("{:.2}%", share(window, at) * 100.0)
}

fn time_axis(window: Span) -> Markup {
    html! {
        @for (seconds, label) in time_ticks(window.seconds()) {
            @let x = format!("{:.2}%", seconds / window.seconds() * 100.0);
            line.grid x1=(x) x2=(x) y2="100%" {}
            text x=(x) y="100%" dy="1.3em" { (label) }
        }
    }
}

fn onset_label(slowdown: &Slowdown, window: Span) -> Markup {
    let unit = if slowdown.kernel.is_some() { "launch" } else { "frame" };
    let side = if share(window, slowdown.at) > 0.5 { "end" } else { "start" };
    let (x, number) = (percent(window, slowdown.at), slowdown.first_frame + 1);
    html! { text.onset.(side) x=(x) y="-5" { "slower from " (unit) " " (number) } }
}

fn tooltip(program: &Program, window: Span, index: u32) -> Markup {
    let edge = |index: u32| window.start + window.end.since(window.start) / TOOLTIPS * index;
    let stretch = Span::new(edge(index), edge(index + 1));
    let frames = within(program.frames(), stretch).map(|(frame, _)| frame);
    let Some(longest) = frames.max_by(|a, b| a.duration().total_cmp(&b.duration())) else { return html! {} };
    let at = moment(longest.span.start.seconds_since(window.start));
    html! {
        rect x=(percent(window, stretch.start)) width={ (100.0 / f64::from(TOOLTIPS)) "%" } height="100%" {
            title { "Longest here: frame " (longest.number + 1) ", " (duration(longest.duration())) ", at " (at) }
        }
    }
}
