//! Throttles, as named rows above the charts and as shading behind them.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde::Serialize;

use super::layers::device_name;
use super::pack::{Pack, Steps};
use crate::explain::Report;
use crate::model::{ThrottleReason, quantities as q, within};
use crate::timeline::{Join, Program, Throttle};

const MOST_ROWS: usize = 8;

pub struct ThrottleChart {
    /// Those that the program felt first, then the longest.
    pub rows: Vec<ThrottleRow>,
    limits_known: bool,
}

/// One reason on one kind of part.
#[derive(Serialize)]
pub struct ThrottleRow {
    part: String,
    reason: ThrottleReason,
    felt: bool,
    tracks: Vec<Steps>,
    /// Of the component that was held back longest.
    share: f64,
}

impl ThrottleChart {
    /// Throttles on hardware that the program did not use get a row, but no shading.
    pub fn during(program: Option<&Program>, join: &Join, report: &Report, pack: &mut Pack) -> Self {
        let (mut rows, window) = (BTreeMap::new(), pack.window);
        for throttle in join.history.throttles().filter(|throttle| throttle.seconds_within(window) > 0.0) {
            let (part, reason) = (part_name(join, throttle), throttle.reason);
            let felt =
                program.is_none_or(|program| join.reaches(throttle, program, window)) || is_blamed(report, throttle);
            let row = rows.entry((part.clone(), reason, felt));
            let row = row.or_insert_with(|| ThrottleRow { part, reason, felt, tracks: Vec::new(), share: 0.0 });
            row.share = row.share.max(throttle.share_of(&[window]));
            row.tracks.extend(pack.levels(within(&throttle.episodes, window).map(|(&episode, _)| (episode, 1.0))));
        }
        let mut rows: Vec<ThrottleRow> = rows.into_values().collect();
        rows.sort_by(|a, b| b.felt.cmp(&a.felt).then(b.share.total_cmp(&a.share)));
        let limits_known = join.cores.values().any(|core| core.limit.is_some())
            || !join.history.tracks(&q::DEVICE_FREQUENCY_LIMIT).is_empty();
        Self { rows, limits_known }
    }

    pub fn figure(&self) -> Markup {
        if self.rows.is_empty() {
            let but = if self.limits_known { "" } else { ", but no clock limit could be read" };
            return html! { p.note { "No throttle was seen in this time" (but) "." } };
        }
        html! {
            figure {
                figcaption { h3 { "Throttles" } span.note.drawn { "shaded on every chart" } }
                @for ThrottleRow { part, reason, felt, share, .. } in self.rows.iter().take(MOST_ROWS) {
                    p.row {
                        (part) ": " (held_back_by(*reason)) " for "
                        @if *share < 0.01 { "under 1" } @else { (format!("{:.0}", share * 100.0)) } " % of the time"
                        @if !felt { " (not used by this program, so not shaded)" }
                        " " b.drawn { "● on" }
                    }
                    div.plot.strip.drawn.(reason.name()) { canvas {} }
                }
                @if self.rows.len() > MOST_ROWS { p.note { "The " (MOST_ROWS) " foremost of " (self.rows.len()) "." } }
            }
        }
    }
}

/// A throttle may drive a program's threads away, and so cost time on a core that they no longer use.
fn is_blamed(report: &Report, throttle: &Throttle) -> bool {
    let mut causes = report.slowdowns.iter().flat_map(|slowdown| &slowdown.causes);
    throttle.may_concern(&report.owner) && causes.any(|cause| *cause.component == *throttle.component)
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

fn part_name(join: &Join, Throttle { component, owner, .. }: &Throttle) -> String {
    match join.cores.values().find(|core| *core.policy == **component) {
        Some(core) if core.name.is_empty() => "CPU".to_owned(),
        Some(core) => core.name.to_owned(),
        None if owner.is_known() => format!("{component} ({owner})"),
        None => device_name(join, component),
    }
}
