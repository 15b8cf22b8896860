//! The list of an exporter's programs, each with its verdict in a line.

use maud::{Markup, html};

use super::page::{Script, scripted_page};
use super::summary::{Health, unbroken};
use super::{app_query, assets, freshness};
use crate::explain::Subject;
use crate::model::{Time, WallClock};
use crate::report::words::{duration, moment};
use crate::report::{sentences, verdict};

pub struct ProgramLine {
    app: String,
    verdict: String,
    state: String,
    simulated: bool,
    /// Whether it is slow now, its health, whether it runs, and the share of a frame that its slowdown added.
    rank: (bool, Health, bool, f64),
}

impl ProgramLine {
    /// `None` if `subject` has no program.
    pub fn of(subject: &Subject, now: WallClock) -> Option<Self> {
        let (program, report) = (subject.program.as_ref()?, subject.explain());
        let is_running = program.ended.is_none();
        let is_slow_now = is_running && report.slowdowns.iter().any(|slowdown| slowdown.ongoing);
        let counted = report.slowdowns.iter().filter(|slowdown| slowdown.ongoing || !is_slow_now);
        let share = counted.map(|slowdown| slowdown.added_seconds() / slowdown.after_seconds).fold(0.0, f64::max);
        let mut state = program.ended.map_or("running".into(), |ended| ended_ago(ended, now));
        state.extend(report.frames.p50_seconds.map(|p50| format!(" · p50 {}", duration(p50))));
        Some(Self {
            app: program.app.name.to_string(),
            verdict: verdict::of_report(&report),
            state,
            simulated: report.simulated,
            rank: (is_slow_now, Health::of(&report), is_running, share),
        })
    }
}

pub fn ended_ago(ended: Time, now: WallClock) -> String {
    format!("ended {} ago", moment(now.at.seconds_since(ended)))
}

/// Worst first. `notice` comes before the list, and `links` after it. Links are relative, to work behind a proxy.
pub fn render(mut programs: Vec<ProgramLine>, notice: Option<&str>, links: Markup, now: WallClock) -> String {
    programs.sort_by(|a, b| b.rank.partial_cmp(&a.rank).unwrap_or(std::cmp::Ordering::Equal));
    let body = html! {
        header { b { "accel-exporter" } span { (env!("CARGO_PKG_VERSION")) } (freshness(now)) }
        main #programs data-part {
            @if programs.iter().any(|program| program.simulated) { p.simulated { (sentences::SIMULATED) } }
            @if let Some(notice) = notice { section.summary { h1 { (notice) } } }
            @for program in &programs {
                section.summary.program.(program.rank.1.class()) {
                    h2 { a href={ "report" (app_query(&program.app)) } { (program.app) } " " span.note { (program.state) } }
                    p { (unbroken(&program.verdict)) }
                }
            }
            @if programs.is_empty() && notice.is_none() {
                section.summary {
                    h1 { "No program has reported yet." }
                    p { "Start one with " code { "accel-exporter run -- PROGRAM" } ", or see " a href="report" { "the hardware" } "." }
                }
            }
        }
        nav { (links) }
    };
    let script = Script { code: &assets::programs_script(), data: "", is_live: true };
    scripted_page("accel-exporter", assets::STYLE, body, script)
}
