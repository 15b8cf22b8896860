//! A report's answer in a line, for lists.

use super::steps::in_the_users_words;
use super::{evidence, sentences};
use crate::explain::{Hitch, Report, Slowdown};

/// What lasts comes before what is over.
pub fn of_report(report: &Report) -> String {
    let largest = report.slowdowns.first().filter(|_| report.leads_with_a_slowdown());
    let slower = report.lasting_slowdown().or(largest).map(|slowdown| with_cause(report, slowdown));
    in_the_users_words(report, slower.unwrap_or_else(|| sentences::all_clear(report)))
}

/// With the main piece of evidence.
pub fn of_slowdown(report: &Report, slowdown: &Slowdown) -> String {
    let fact = slowdown
        .causes
        .iter()
        .flat_map(|finding| evidence::sentences(finding, evidence::unit(slowdown)))
        .next()
        .map(|fact| format!(" {fact}"));
    in_the_users_words(report, with_cause(report, slowdown) + &fact.unwrap_or_default())
}

fn with_cause(report: &Report, slowdown: &Slowdown) -> String {
    let cause = slowdown.causes.first();
    let cause = cause.map(|finding| format!(" Mostly {} ({}).", evidence::parts(finding), finding.cause.name()));
    sentences::headline(report, slowdown) + &cause.unwrap_or_default()
}

pub fn of_hitch(report: &Report, hitch: &Hitch) -> String {
    in_the_users_words(report, sentences::hitch(hitch))
}
