//! The page at `/`. Its links are relative, so that they work behind a proxy.

use crate::exporter::Exporter;
use crate::model::{Selector, WallClock};
use crate::report::html::programs::{self, ProgramLine};

/// Slow: it explains every app.
pub fn render(exporter: &Exporter, telemetry_path: &str, notice: Option<&str>) -> String {
    let lines = exporter.map_subjects(&Selector::default(), |subject| ProgramLine::of(subject, WallClock::now()));
    programs::render(lines, notice, links(telemetry_path), WallClock::now())
}

/// For when too many reports are being made, since `/` is also taken for a sign of life.
pub fn render_busy(telemetry_path: &str) -> String {
    programs::render(
        Vec::new(),
        Some("Too many reports are being made to list the programs."),
        links(telemetry_path),
        WallClock::now(),
    )
}

fn links(telemetry_path: &str) -> maud::Markup {
    maud::html! {
        a href="report" { "Report" }
        a href="report.json" { "JSON" }
        a href="incidents" { "Incidents" }
        a href={ "." (telemetry_path) } { "Metrics" }
        a href="-/healthy" { "Health" }
        a href="-/ready" { "Readiness" }
    }
}
