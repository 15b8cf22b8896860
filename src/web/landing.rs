//! The page at `/`. Its links are relative, so that they work behind a proxy.

use crate::report::html::page;

const STYLE: &str = ":root { color-scheme: light dark }
body { font: 16px/1.6 system-ui, sans-serif; max-width: 42rem; margin: 3rem auto; padding: 0 1rem }";

pub fn render(telemetry_path: &str) -> String {
    let body = maud::html! {
        h1 { "accel-exporter" }
        p { (env!("CARGO_PKG_DESCRIPTION")) "." }
        ul {
            li { a href={ "." (telemetry_path) } { "Metrics" } }
            li { a href="report" { "Why did my frames get slower?" } " (" a href="report.json" { "as JSON" } ")" }
            li { a href="-/healthy" { "Health" } " and " a href="-/ready" { "readiness" } }
        }
        p { "Version " (env!("CARGO_PKG_VERSION")) }
    };
    page("accel-exporter", STYLE, body)
}
