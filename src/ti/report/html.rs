//! The answer as one page that needs no script and no other file.

use super::words::{self, Table};
use super::{Answer, CoreAnswer, Verdict};

const PAGE: &str = include_str!("page.html");

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn each(tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| format!("<{tag}>{}</{tag}>", escaped(text.as_ref()))).collect()
}

fn table(table: Table) -> String {
    let rows: String = table.rows.iter().map(|row| format!("<tr>{}</tr>\n", each("td", row))).collect();
    format!("<h2>{}</h2>\n<table>\n<tr>{}</tr>\n{rows}</table>\n", table.title, each("th", table.header))
}

fn class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Enough => "good",
        Verdict::Tight => "tight",
        Verdict::NotEnough => "bad",
        Verdict::Idle | Verdict::Unknown => "plain",
    }
}

/// How much of a DSP the wanted rate takes, or else the present one.
fn bar(core: &CoreAnswer) -> Option<String> {
    let used = 1.0 - core.headroom_ratio?;
    let (title, class, width) = (words::title(core), class(core.verdict?), used.min(1.0) * 100.0);
    let fill = format!(r#"<div class="{class}" style="width: {width:.1}%"></div>"#);
    Some(format!(r#"<span>{title}</span><div class="track">{fill}</div><span>{}</span>"#, words::percent(used)))
}

impl Answer {
    pub fn html(&self) -> String {
        let findings = words::findings(self);
        let mut body = format!(r#"<header class="{}">"#, class(self.verdict));
        body += &(each("h1", &findings[..1]) + &each("p", &findings[1..]) + "</header>\n");
        let bars: String = self.cores.iter().filter_map(bar).collect();
        if !bars.is_empty() {
            let rate = self.wanted_fps.map_or("now".to_owned(), |rate| format!("at {rate} fps"));
            body += &format!("<h2>Share of each DSP taken {rate}</h2>\n<div class=\"bars\">{bars}</div>\n");
        }
        body.extend(words::tables(self).map(table));
        let soc = self.soc.map(|soc| format!("SoC: {soc}."));
        let remarks = soc.into_iter().chain(words::ddr(self)).chain(self.notes.iter().cloned());
        body += &format!("<footer>{}</footer>", each("p", remarks.chain([words::NO_MMA_COUNTER.to_owned()])));
        PAGE.replace("<!-- body -->", &body)
    }
}
