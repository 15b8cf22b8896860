//! The answer, which comes first.

use std::fmt::{self, Write};

use super::markup::{Text, prose};
use crate::explain::{Report, Slowdown};
use crate::report::sentences;
use crate::report::words::{capitalized, duration};

pub fn write(page: &mut String, report: &Report) -> fmt::Result {
    let throttled_throughout = report.throttles.iter().any(|throttle| throttle.throughout);
    let mood = match report.slowdowns.is_empty() {
        true if throttled_throughout || report.app.is_none() => "",
        true => "steady",
        false => "slower",
    };
    write!(page, "<section class=\"verdict {mood}\">")?;
    if report.slowdowns.is_empty() {
        write!(page, "<h1>{}</h1>", Text(sentences::all_clear(report)))?;
    }
    if report.app.is_none() && report.kernels.is_empty() && report.notes.is_empty() {
        page.write_str(
            "<p>Frames and kernels show here for programs started with <code>accel-exporter run</code>.</p>",
        )?;
    }
    for (index, slowdown) in report.slowdowns.iter().enumerate() {
        let heading = if index == 0 { "h1" } else { "h2" };
        write!(page, "<{heading}>{}</{heading}>", prose(&sentences::headline(slowdown)))?;
        write_causes(page, slowdown)?;
    }
    for remark in sentences::throttle_remarks(report) {
        write!(page, "<p class=\"remark\">{}</p>", prose(&remark.sentence))?;
        remark.advice.map_or(Ok(()), |advice| write_advice(page, advice))?;
    }
    page.write_str("</section>\n")
}

fn write_causes(page: &mut String, slowdown: &Slowdown) -> fmt::Result {
    for (index, finding) in slowdown.causes.iter().enumerate() {
        let share = (finding.seconds / slowdown.added_seconds() * 100.0).clamp(0.0, 100.0);
        write!(page, "<div class=\"cause\"><div class=\"cost\">+{}", duration(finding.seconds))?;
        write!(page, "<svg aria-hidden=\"true\"><rect width=\"{share:.0}%\" height=\"100%\"/></svg></div><div>")?;
        write!(page, "<h3>{} <code>{}</code></h3>", Text(capitalized(&finding.part)), finding.cause.name())?;
        write!(page, "<p>{}</p>", prose(&finding.evidence.join(" ")))?;
        if slowdown.causes[..index].iter().all(|earlier| earlier.cause != finding.cause) {
            write_advice(page, finding.advice)?;
        }
        page.write_str("</div></div>")?;
    }
    Ok(())
}

fn write_advice(page: &mut String, advice: &str) -> fmt::Result {
    write!(page, "<p class=\"try\"><b>Try:</b> {}</p>", Text(advice))
}
