//! The answer as one page.

use maud::{Markup, html};

use super::model::{CoreReport, Sufficiency, TiReport};
use super::words;
use crate::report::html::page;

fn class(verdict: Sufficiency) -> &'static str {
    match verdict {
        Sufficiency::Enough => "good",
        Sufficiency::Tight => "tight",
        Sufficiency::NotEnough => "bad",
        Sufficiency::Idle | Sufficiency::Unknown => "plain",
    }
}

/// How much of a DSP the wanted rate takes, or else the present one.
fn bar(core: &CoreReport) -> Option<Markup> {
    let used = 1.0 - core.headroom_ratio?;
    Some(html! {
        span { (words::title(core)) }
        div.track { div class=(class(core.verdict?)) style=(format!("width: {:.1}%", used.min(1.0) * 100.0)) {} }
        span { (words::percent(used)) }
    })
}

impl TiReport {
    /// The verdict, in the style of the exporter's live page.
    pub fn summary(&self) -> Markup {
        let (is_short, is_enough) = (self.verdict >= Sufficiency::Tight, self.verdict == Sufficiency::Enough);
        html! {
            section.summary.slower[is_short].steady[is_enough] {
                (self.findings())
                p.note.remark { (Vec::from_iter(words::remarks(self)).join(" ")) }
            }
        }
    }

    fn findings(&self) -> Markup {
        html! {
            @for (index, finding) in words::findings(self).iter().enumerate() {
                @if index == 0 { h1 { (finding) } } @else { p { (finding) } }
            }
        }
    }

    pub fn html(&self) -> String {
        let bars: Vec<_> = self.cores.iter().filter_map(bar).collect();
        let body = html! {
            header class=(class(self.verdict)) { (self.findings()) }
            @if !bars.is_empty() {
                h2 { "Share of each DSP taken " (self.wanted_fps.map_or("now".into(), |rate| format!("at {rate} fps"))) }
                div.bars { @for bar in bars { (bar) } }
            }
            @for table in words::tables(self) {
                h2 { (table.title) }
                table {
                    tr { @for title in table.header { th { (title) } } }
                    @for row in table.rows { tr { @for cell in row { td { (cell) } } } }
                }
            }
            footer { @for remark in words::remarks(self) { p { (remark) } } }
        };
        page("Are the TOPS enough?", include_str!("style.css"), body)
    }
}
