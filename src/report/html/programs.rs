//! The list of an exporter's programs, each with its verdict in a line.

use maud::{Markup, html};

use super::page::{Script, scripted_page};
use super::summary::{class, unbroken};
use super::{assets, freshness};
use crate::explain::Subject;
use crate::model::{AppId, Selector, Time, WallClock};
use crate::report::severity::Severity;
use crate::report::words::{duration, moment};
use crate::report::{sentences, verdict};

pub struct ProgramLine {
    app: AppId,
    verdict: String,
    state: String,
    simulated: bool,
    severity: Severity,
}

impl ProgramLine {
    /// `None` if `subject` has no program.
    pub fn of(subject: &Subject, now: WallClock) -> Option<Self> {
        let (program, report) = (subject.program.as_ref()?, subject.explain());
        let mut state = program.ended.map_or("running".into(), |ended| ended_ago(ended, now));
        state.extend(report.frames.p50_seconds.map(|p50| format!(" · p50 {}", duration(p50))));
        Some(Self {
            app: program.app_id(),
            verdict: verdict::of_report(&report),
            state,
            simulated: report.simulated,
            severity: Severity::of(&report, subject),
        })
    }
}

pub fn ended_ago(ended: Time, now: WallClock) -> String {
    format!("ended {} ago", moment(now.at.seconds_since(ended)))
}

/// Worst first. `notice` comes before the list, and `links` after it. Links are relative, to work behind a proxy.
pub fn render(mut programs: Vec<ProgramLine>, notice: Option<&str>, links: Markup, now: WallClock) -> String {
    programs.sort_by(|a, b| a.severity.worst_first(&b.severity));
    let apps = Vec::from_iter(programs.iter().map(|program| program.app.clone()));
    let body = html! {
        header { b { "accel-exporter" } span { (env!("CARGO_PKG_VERSION")) } (freshness(now)) }
        main #programs data-part {
            @if programs.iter().any(|program| program.simulated) { p.simulated { (sentences::SIMULATED) } }
            @if let Some(notice) = notice { section.summary { h1 { (notice) } } }
            @for program in &programs {
                section.summary.program.(class(program.severity.health)) {
                    h2 {
                        a href={ "report" (Selector::only(&program.app, &apps).query()) } { (program.app) }
                        " " span.note { (program.state) }
                    }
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
