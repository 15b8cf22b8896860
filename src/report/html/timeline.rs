//! The charts, one under another on one time axis.

use std::time::{Duration, SystemTime};

use maud::{Markup, html};
use serde_json::json;

use super::frames::FrameSteps;
use super::layers::charts;
use super::pack::Pack;
use super::summary::unbroken;
use super::throttles::ThrottleChart;
use crate::explain::{Report, Slowdown, Subject};
use crate::model::{Span, Time, quantities as q};
use crate::report::activity;
use crate::report::sentences;
use crate::report::steps::in_the_users_words;
use crate::report::words::duration;
use crate::timeline::{Join, Program};

/// Of the hardware's past, so that the level before a first change is seen too.
const ALWAYS_SHOWN: Duration = Duration::from_secs(600);
/// The chart marks the rest of those in the report.
const HITCHES_LINKED: usize = 8;

#[derive(Default)]
pub struct Timeline {
    pub introduction: Markup,
    pub figures: Markup,
    /// What the script draws; empty if there is nothing.
    pub pack: String,
}

impl Timeline {
    pub fn of(subject: &Subject, join: &Join, report: &Report, query: Option<String>) -> Self {
        let program = subject.program.as_ref();
        let span = program.and_then(Program::span);
        let Some(window) = span.or_else(|| sampled(join)).filter(|window| window.end > window.start) else {
            return Self::default();
        };
        let mut pack = Pack::new(window);
        let throttles = ThrottleChart::during(program, join, report, &mut pack);
        let frames = program.and_then(|program| FrameSteps::of(program.frames(), &mut pack));
        let (drawn, empty): (Vec<_>, Vec<_>) =
            charts(program, frames.as_ref(), join, &mut pack).into_iter().partition(|chart| !chart.layers.is_empty());
        let missing: Vec<_> = empty.iter().map(|chart| chart.title).collect();
        let date = if span.is_some() { report.started_at } else { subject.clock.map(|at| at.date_of(window.start)) };
        let date = date.and_then(|date| date.duration_since(SystemTime::UNIX_EPOCH).ok());
        let onset = |slowdown: &Slowdown| {
            let unit = if slowdown.kernel.is_some() { "launch" } else { "frame" };
            let label = format!("slower from {unit} {}", slowdown.first_frame + 1);
            json!({ "at": slowdown.at.seconds_since(window.start), "label": in_the_users_words(report, label) })
        };
        let index = json!({
            "query": query,
            "noun": in_the_users_words(report, "Frame".into()),
            "dated": date.is_some(),
            "origin": date.map_or(window.start.seconds_since(Time(0)), |date| date.as_secs_f64()),
            "seconds": window.seconds(),
            "charts": drawn,
            "throttles": throttles.rows,
            "onsets": Vec::from_iter(report.slowdowns.iter().map(onset)),
            "frames": frames.zip(program).map(|(frames, program)| frames.details(program, report, &mut pack)),
        });
        let figures = html! {
            (throttles.figure())
            @for chart in &drawn { (chart.figure()) }
            @if !missing.is_empty() { p.note.missing { "No readings for: " (missing.join(" · ")) "." } }
        };
        Self {
            introduction: program.map(|_| introduction(report)).unwrap_or_default(),
            figures,
            pack: pack.finish(&index),
        }
    }

    /// The controls stay when the live page replaces its parts, and so keep the focus.
    pub fn section(&self) -> Markup {
        html! {
            section #timeline hidden[self.pack.is_empty()] {
                h2 { "Over time" }
                div #introduction data-part { (self.introduction) }
                p #undrawn .note { "The charts need scripts to be allowed." }
                div #controls .drawn {
                    p #moment role="status" {}
                    div.buttons {
                        button #earlier aria-label="Earlier" { "←" }
                        button #later aria-label="Later" { "→" }
                        button #zoom-in aria-label="Zoom in" { "+" }
                        button #zoom-out aria-label="Zoom out" { "−" }
                        button #reset { "Show all" }
                        label { input #log type="checkbox" aria-label="Logarithmic scale"; " Log" }
                    }
                }
                p #help .note.drawn {
                    "Drag to zoom; click or tap a frame to open it. "
                    span.keys { "Keys: ← → move, Enter opens, + − zoom, 0 shows all, Esc closes." }
                }
                div #charts data-part tabindex="0" role="application" aria-label="Charts" aria-describedby="help" {
                    (self.figures)
                }
                aside #frame hidden aria-label="The chosen frame" {
                    div.buttons {
                        button #previous aria-label="Previous frame" { "←" }
                        button #next aria-label="Next frame" { "→" }
                        button #close { "Close" }
                    }
                    div #details aria-live="polite" {}
                }
            }
        }
    }
}

fn introduction(report: &Report) -> Markup {
    html! {
        p.note {
            @for word in unbroken(&sentences::frames(&report.frames)).split_inclusive(' ') {
                @if word.starts_with("--") { code.flag { (word.trim_end()) } " " } @else { (word) }
            }
            @if let Some(mean) = sentences::mean_frame(&report.frames) { " " (unbroken(&mean)) }
            @for device in &report.activity { " " (unbroken(&activity::sentence(device))) }
        }
        @if !report.hitches.is_empty() {
            p.note.hitches {
                "Longest hitches:"
                @for hitch in report.hitches.iter().take(HITCHES_LINKED) {
                    " " a href={ "#frame=" (hitch.frame + 1) } { "frame " (hitch.frame + 1) ", " (duration(hitch.seconds)) }
                }
            }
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
