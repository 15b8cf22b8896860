//! The report as one page.

mod axis;
mod chart;
mod columns;
mod kernels;
mod layers;
mod page;
mod summary;
mod throttles;
mod timeline;

use maud::{Markup, PreEscaped, html};

pub use self::page::page;
use super::{sentences, steps};
use crate::explain::{Report, Subject};
use crate::timeline::Join;

/// `report` is what `subject` explains to. The live page passes the exporter's `apps`, which become links to `?app=NAME`.
pub fn render(report: &Report, subject: &Subject, apps: &[&str]) -> String {
    render_with(None, report, subject, apps)
}

/// With another `verdict`, which takes the place of the summary if there is no program.
pub fn render_with(verdict: Option<Markup>, report: &Report, subject: &Subject, apps: &[&str]) -> String {
    let app = report.app.as_deref().unwrap_or("This host");
    let join = Join::new(&subject.history);
    let link = |app: &str| format!("?app={}", String::from_iter(form_urlencoded::byte_serialize(app.as_bytes())));
    let body = html! {
        header { b { (app) } span { "accel-exporter " (env!("CARGO_PKG_VERSION")) } }
        @if apps.len() > 1 {
            nav aria-label="Programs" { @for app in apps { a href=(link(app)) { (app) } } }
        }
        @if report.simulated { p.simulated { (sentences::SIMULATED) } }
        main {
            @if report.app.is_some() || verdict.is_none() { (summary::section(report)) }
            @if let Some(verdict) = verdict { (verdict) }
            (timeline::section(subject.program.as_ref(), &join, report))
            (kernels::section(report, &join))
            (kernels::transfers(report, &join))
        }
        footer { @for caveat in sentences::caveats(report) { p { (caveat) } } }
    };
    let body = PreEscaped(steps::in_the_users_words(report, body.into_string()));
    page(&format!("{app}: accel-exporter report"), include_str!("style.css"), body)
}
