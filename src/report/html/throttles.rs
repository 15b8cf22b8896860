//! Throttles, as named rows above the charts and as shading behind them.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::columns::{COLUMNS, Columns};
use super::layers::device_name;
use crate::explain::Report;
use crate::model::{Span, ThrottleReason, quantities as q, within};
use crate::timeline::{Join, Program, Throttle};

const MOST_ROWS: usize = 8;

pub struct ThrottleChart {
    /// Those that the program felt first, then the longest.
    rows: Vec<ThrottleRow>,
    by_reason: BTreeMap<ThrottleReason, Columns>,
    limits_known: bool,
}

/// One reason on one kind of part.
struct ThrottleRow {
    part: String,
    reason: ThrottleReason,
    felt: bool,
    episodes: Columns,
    /// Of the component that was held back longest.
    share: f64,
}

impl ThrottleChart {
    /// Throttles on hardware that the program did not use get a row, but no shading.
    pub fn during(program: Option<&Program>, join: &Join, window: Span, report: &Report) -> Self {
        let (mut rows, mut by_reason) = (BTreeMap::new(), BTreeMap::new());
        for throttle in join.history.throttles().filter(|throttle| throttle.seconds_within(window) > 0.0) {
            let (part, reason) = (part_name(join, &throttle.component), throttle.reason);
            let felt =
                program.is_none_or(|program| join.reaches(throttle, program, window)) || is_blamed(report, throttle);
            let row = rows.entry((part.clone(), reason, felt));
            let row =
                row.or_insert_with(|| ThrottleRow { part, reason, felt, episodes: Columns::new(window), share: 0.0 });
            row.share = row.share.max(throttle.share_of(&[window]));
            let shading = by_reason.entry(reason).or_insert_with(|| Columns::new(window));
            for (&episode, _) in within(&throttle.episodes, window) {
                row.episodes.add_level(episode, 1.0);
                if felt {
                    shading.add_level(episode, 1.0);
                }
            }
        }
        let mut rows: Vec<ThrottleRow> = rows.into_values().collect();
        rows.sort_by(|a, b| b.felt.cmp(&a.felt).then(b.share.total_cmp(&a.share)));
        let limits_known = join.cores.values().any(|core| core.limit.is_some())
            || !join.history.tracks(&q::DEVICE_FREQUENCY_LIMIT).is_empty();
        Self { rows, by_reason, limits_known }
    }

    /// Fills a chart's height.
    pub fn shading(&self) -> Markup {
        html! {
            svg.shading viewBox={ "0 0 " (COLUMNS) " 1" } preserveAspectRatio="none" {
                // Where reasons overlap, the gravest is on top.
                @for (&reason, episodes) in self.by_reason.iter().rev() { (bars(reason, episodes)) }
            }
        }
    }

    pub fn figure(&self) -> Markup {
        if self.rows.is_empty() {
            let but = if self.limits_known { "" } else { ", but no clock limit could be read" };
            return html! { p.note { "No throttle was seen in this time" (but) "." } };
        }
        html! {
            figure {
                figcaption { h3 { "Throttles" } span.note { "shaded on every chart" } }
                @for ThrottleRow { part, reason, felt, episodes, share } in self.rows.iter().take(MOST_ROWS) {
                    p.row {
                        (part) ": " (held_back_by(*reason)) " for "
                        @if *share < 0.01 { "under 1" } @else { (format!("{:.0}", share * 100.0)) } " % of the time"
                        @if !felt { " (not used by this program, so not shaded)" }
                    }
                    svg.plot.row viewBox={ "0 0 " (COLUMNS) " 1" } preserveAspectRatio="none" aria-hidden="true" {
                        (bars(*reason, episodes))
                    }
                }
                @if self.rows.len() > MOST_ROWS { p.note { "The " (MOST_ROWS) " foremost of " (self.rows.len()) "." } }
            }
        }
    }
}

/// A throttle may drive a program's threads away, and so cost time on a core that they no longer use.
fn is_blamed(report: &Report, throttle: &Throttle) -> bool {
    report.slowdowns.iter().flat_map(|slowdown| &slowdown.causes).any(|cause| *cause.component == *throttle.component)
}

fn bars(reason: ThrottleReason, episodes: &Columns) -> Markup {
    let outline: String = episodes.runs().iter().map(|run| format!("M{} 0H{}v1H{0}z", run.start, run.end)).collect();
    html! { path class=(reason.name()) d=(outline) {} }
}

fn held_back_by(reason: ThrottleReason) -> &'static str {
    match reason {
        ThrottleReason::Thermal => "held back by heat",
        ThrottleReason::Power => "at its power limit",
        ThrottleReason::Voltage => "held back by low voltage",
        ThrottleReason::Quota => "out of CPU quota",
        ThrottleReason::Cap => "clock capped",
    }
}

fn part_name(join: &Join, component: &str) -> String {
    match join.cores.values().find(|core| core.policy == component) {
        Some(core) if core.name.is_empty() => "CPU".to_owned(),
        Some(core) => core.name.to_owned(),
        None => device_name(join, component),
    }
}
