//! A comparison as one page.

use maud::{Markup, PreEscaped, html};

use super::sentences;
use super::tables::{self, Table};
use crate::explain::compare::RunComparison;
use crate::report::html::page;

/// `files` are the names of the two runs.
pub fn render(comparison: &RunComparison, [before, after]: [&str; 2]) -> String {
    let header = html! { header { span.before { "Before: " (before) } span.after { "After: " (after) } } };
    let rest = html! {
        main {
            section class=(if comparison.is_regression() { "slower" } else { "steady" }) {
                h1 { (sentences::verdict(comparison)) }
                @for finding in sentences::findings(comparison) { p { (finding) } }
                @if !comparison.hardware.is_empty() {
                    h2 { "The hardware differed" }
                    @for difference in &comparison.hardware { p { (sentences::hardware(difference)) } }
                }
            }
            @for each in tables::of(comparison) { section { (table(&each)) } }
        }
        footer { @for caveat in sentences::caveats(comparison) { p { (caveat) } } }
    };
    let body = PreEscaped(header.0 + &sentences::reworded(comparison, &rest.0));
    page(&format!("{after} against {before}: accel-exporter"), include_str!("style.css"), body)
}

fn table(table: &Table) -> Markup {
    let longest = table.rows.iter().flat_map(|row| row.seconds).flatten().fold(f64::MIN_POSITIVE, f64::max);
    let width = |seconds: Option<f64>| format!("width: {:.1}%", 100.0 * seconds.unwrap_or(0.0) / longest);
    html! {
        table {
            tr { @for column in table.columns() { th scope="col" { (column) } } }
            @for row in &table.rows {
                @let [name, cells @ ..] = row.cells();
                tr class=(row.verdict) {
                    th scope="row" { (name) i.before style=(width(row.seconds[0])) {} i.after style=(width(row.seconds[1])) {} }
                    @for cell in cells { td { (cell) } }
                }
            }
        }
    }
}
