//! The answer, which comes first.

use maud::{Markup, html};

use crate::explain::{Report, Slowdown};
use crate::report::advice::is_advised;
use crate::report::severity::Health;
use crate::report::words::{capitalized, duration};
use crate::report::{advice, evidence, sentences};

pub fn class(health: Health) -> &'static str {
    match health {
        Health::Unknown => "unknown",
        Health::Steady => "steady",
        Health::Uneven => "uneven",
        Health::Slower => "slower",
    }
}

pub fn section(report: &Report) -> Markup {
    html! {
        section.summary.(class(Health::of(report))) {
            @if !report.leads_with_a_slowdown() { h1 { (sentences::all_clear(report)) } }
            @if report.app.is_none() && report.kernels.is_empty() && report.notes.is_empty() {
                p { "Frames and kernels show here for programs started with " code { "accel-exporter run" } "." }
            }
            @for (index, slowdown) in report.slowdowns.iter().enumerate() {
                @let headline = unbroken(&sentences::headline(report, slowdown));
                @if index == 0 && report.leads_with_a_slowdown() { h1 { (headline) } } @else { h2 { (headline) } }
                (causes(report, slowdown))
            }
            @for hitch in sentences::hitches(report) { p.remark { (unbroken(&hitch)) } }
            @for remark in sentences::throttle_remarks(report) {
                p.remark { (unbroken(&remark.sentence)) }
                @if let Some(text) = remark.advice { (tip(text)) }
            }
        }
    }
}

fn causes(report: &Report, slowdown: &Slowdown) -> Markup {
    html! {
        @for (index, finding) in slowdown.causes.iter().enumerate() {
            @let share = (finding.seconds / slowdown.added_seconds() * 100.0).clamp(0.0, 100.0);
            div.cause {
                div.cost {
                    "+" (duration(finding.seconds))
                    svg aria-hidden="true" { rect width=(format!("{share:.0}%")) height="100%" {} }
                }
                div {
                    h3 { (capitalized(&evidence::parts(finding))) " " code { (finding.cause.name()) } }
                    p { (unbroken(&evidence::sentences(finding, evidence::unit(slowdown)).join(" "))) }
                    @if is_advised(slowdown, index) {
                        (tip(advice(report, finding.cause)))
                    }
                }
            }
        }
    }
}

fn tip(text: &str) -> Markup {
    html! { p class="try" { b { "Try:" } " " (text) } }
}

/// Keeps each number on one line with its unit.
pub fn unbroken(sentences: &str) -> String {
    const UNITS: [&str; 10] = ["%", "s", "ms", "µs", "min", "MHz", "GHz", "°C", "W", "MB"];
    let mut text = String::new();
    for word in sentences.split(' ') {
        let is_unit = text.ends_with(|last: char| last.is_ascii_digit())
            && UNITS.contains(&word.trim_end_matches(['.', ',', ':', ')']));
        text.extend((!text.is_empty()).then_some(if is_unit { '\u{a0}' } else { ' ' }));
        text += word;
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn units_stay_with_their_numbers() {
        assert_eq!(super::unbroken("3 of 4 at 58 %, <5 ms."), "3 of 4 at 58\u{a0}%, <5\u{a0}ms.");
    }
}
