//! The report as one page. Its words are markup; `script/` draws its charts and keeps it up to date.

mod assets;
mod chart;
mod frames;
mod kernels;
mod layers;
mod pack;
mod page;
pub mod programs;
mod summary;
mod throttles;
mod timeline;

use std::time::SystemTime;

use maud::{Markup, PreEscaped, html};

pub use self::page::page;
use self::page::{Script, scripted_page};
use self::timeline::Timeline;
use super::sentences;
use super::steps::in_the_users_words;
use crate::explain::{Report, Subject};
use crate::model::{AppId, Selector, WallClock};
use crate::timeline::Join;

/// More would push the verdict off a phone's screen. The first page lists them all.
const MOST_LINKED_APPS: usize = 6;

/// A page that stands alone. `report` is what `subject` explains to.
pub fn render(report: &Report, subject: &Subject) -> String {
    compose(None, report, subject, &[], None)
}

/// A page that asks its server for updates, and links to the reports of `apps`.
/// Another `verdict` takes the place of the summary if there is no program.
pub fn render_live(
    verdict: Option<Markup>,
    report: &Report,
    subject: &Subject,
    apps: &[AppId],
    now: WallClock,
) -> String {
    compose(verdict, report, subject, apps, Some(now))
}

/// A page whose only script puts its `time` elements in the reader's zone.
pub fn dated_page(title: &str, style: &str, body: Markup) -> String {
    scripted_page(title, style, body, Script { code: &assets::dates_script(), data: "", is_live: false })
}

fn compose(
    verdict: Option<Markup>,
    report: &Report,
    subject: &Subject,
    apps: &[AppId],
    now: Option<WallClock>,
) -> String {
    let is_live = now.is_some();
    let app = AppId::new(report.app.as_deref().unwrap_or("This host"), &report.owner);
    let query = report.app.as_ref().map(|_| Selector::only(&app, apps).query());
    let join = Join::new(&subject.history);
    let timeline = Timeline::of(subject, &join, report, query);
    let ended = subject.program.as_ref().and_then(|program| program.ended).zip(now);
    let body = html! {
        header {
            @if is_live { a href="./" { "All programs" } }
            span #subject data-part {
                b { (app.name) }
                @if app.owner.is_known() { " in " (app.owner) }
                @if let Some(start) = report.started_at { " from " (date(start)) }
                @if let Some((ended, now)) = ended { ", " (programs::ended_ago(ended, now)) }
            }
            @if let Some(now) = now { (freshness(now)) }
        }
        nav #apps data-part aria-label="Programs" {
            @if (2..=MOST_LINKED_APPS).contains(&apps.len()) {
                @for app in apps { a href=(Selector::only(app, apps).query()) { (app) } }
            }
        }
        main {
            div #verdict data-part {
                @if report.simulated { p.simulated { (sentences::SIMULATED) } }
                @if report.app.is_some() || verdict.is_none() { (summary::section(report)) }
                @if let Some(verdict) = verdict { (verdict) }
            }
            (timeline.section())
            div #operations data-part { (kernels::section(report, &join)) (kernels::transfers(report, &join)) }
        }
        footer #caveats data-part {
            @for caveat in sentences::caveats(report) { p { (caveat) } }
            p { "accel-exporter " (env!("CARGO_PKG_VERSION")) }
        }
    };
    let body = PreEscaped(in_the_users_words(report, body.into_string()));
    let script = Script { code: &assets::report_script(), data: &timeline.pack, is_live };
    scripted_page(&format!("{app}: accel-exporter report"), assets::STYLE, body, script)
}

/// In UTC, until the script puts it in the reader's zone.
fn date(date: SystemTime) -> Markup {
    let text = humantime::format_rfc3339_seconds(date).to_string();
    html! { time datetime=(text) { (text) } }
}

/// How old a live page is.
fn freshness(now: WallClock) -> Markup {
    html! { span #freshness { span #age { "As of " (date(now.date_of(now.at))) } button #pause hidden { "Pause" } } }
}
