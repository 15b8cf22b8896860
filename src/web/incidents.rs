//! The list of incidents, and each one's report. All of it reads the disk. Links are relative, for proxies.

use maud::html;

use super::content::{BINARY, Content, HTML, JSON, TEXT};
use crate::explain::Trouble;
use crate::incidents::{self, Folder, Incident};
use crate::model::{AppId, Selector};
use crate::report::{self, html::dated_page, sentences::SIMULATED, words};

const STYLE: &str = ":root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
ol { list-style: none; padding: 0 }
li { border-top: 1px solid #8884; padding: .7rem 0 }
li p { margin: .2rem 0 }
time { font-weight: 600; font-variant-numeric: tabular-nums }
small { opacity: .8 }
[role=alert] { border-left: 4px solid #d33; padding-left: .7rem }";

fn listed(folder: Option<&Folder>, chosen: &Selector) -> Vec<Incident> {
    let mut incidents = folder.map(Folder::list).unwrap_or_default();
    incidents.retain(|incident| chosen.matches(&incident.summary.app, &incident.summary.owner));
    incidents
}

pub fn list_json(folder: Option<&Folder>, chosen: &Selector) -> Content {
    let list = serde_json::json!({
        "version": 1,
        "enabled": folder.is_some(),
        "error": folder.and_then(Folder::failure),
        "incidents": listed(folder, chosen),
    });
    Content::new(JSON, format!("{list:#}\n"))
}

pub fn list_page(folder: Option<&Folder>, chosen: &Selector) -> Content {
    let incidents = listed(folder, chosen);
    let body = html! {
        nav { a href="./" { "accel-exporter" } @if !chosen.chooses_all() { " · " a href="incidents" { "All incidents" } } }
        h1 { "Incidents" @if !chosen.chooses_all() { " of " (chosen) } }
        @if incidents.iter().any(|incident| incident.summary.simulated) { p role="alert" { (SIMULATED) } }
        @if let Some(failure) = folder.and_then(Folder::failure) { p role="alert" { (words::capitalized(&failure)) "." } }
        @if folder.is_none() {
            p { "None are kept. Start the exporter with " code { "--incidents.dir DIR" } " to keep them." }
        } @else if incidents.is_empty() {
            p { "None so far. Each slowdown or bad hitch shows here within seconds." }
        }
        ol {
            @for Incident { id, summary, bytes } in &incidents {
                @let time = summary.time.split('.').next().unwrap_or_default().replace('T', " ");
                @let app = AppId::new(&summary.app, &summary.owner);
                li {
                    p {
                        a href={ "incidents/" (id) } { time datetime=(summary.time) { (time) " UTC" } }
                        " · " a href=(Selector::only(&app, &[]).query()) title="Only this app's" { (app) }
                        " · " (if summary.kind == Trouble::Hitch { "hitch" } else { "slowdown" }) " · " code { (summary.cause) }
                    }
                    p { (summary.verdict) }
                    small {
                        a href={ "incidents/" (id) } { "Report" } " · "
                        a href={ "incidents/" (id) ".rec" } download { "Recording" } " (" (words::bytes(*bytes as f64)) ")"
                    }
                }
            }
        }
    };
    Content::new(HTML, dated_page("Incidents: accel-exporter", STYLE, body))
}

/// `name` is an id, for its page, or has `.rec`, `.json` or `.txt` after it.
pub fn one(folder: Option<&Folder>, name: &str) -> anyhow::Result<Option<Content>> {
    let (id, extension) = name.split_once('.').unwrap_or((name, ""));
    let Some(recording) = folder.and_then(|folder| folder.read(id)) else { return Ok(None) };
    let subject = || incidents::replay(&recording);
    Ok(Some(match extension {
        "" => Content::new(HTML, subject().map(|subject| report::html::render(&subject.explain(), &subject))?),
        "json" => Content::new(JSON, report::json::render(&subject()?.explain())),
        "txt" => Content::new(TEXT, report::text::render(&subject()?.explain())),
        "rec" => Content::new(BINARY, recording),
        _ => return Ok(None),
    }))
}
