//! The report as one page that needs no script, no network and no other file.

mod axis;
mod chart;
mod columns;
mod kernels;
mod markup;
mod series;
mod throttles;
mod timeline;
mod verdict;

use std::fmt::{self, Write};

use self::markup::{QueryValue, Text};
use super::sentences;
use crate::explain::{Report, Subject};
use crate::timeline::Join;

/// Even if a name did get through as markup, it could neither run nor fetch anything.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// `report` is what `subject` explains to. The live page passes the exporter's `apps`, which become links to `?app=NAME`.
pub fn render(report: &Report, subject: &Subject, apps: &[&str]) -> String {
    let mut page = String::new();
    write_page(&mut page, subject, report, apps).expect("a string takes any text");
    page
}

fn write_page(page: &mut String, subject: &Subject, report: &Report, apps: &[&str]) -> fmt::Result {
    let app = Text(report.app.as_deref().unwrap_or("This host"));
    writeln!(
        page,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{app}: accel-exporter report</title>\n<style>\n{}</style>\n\
         <header><b>{app}</b><span>accel-exporter {}</span></header>",
        include_str!("style.css"),
        env!("CARGO_PKG_VERSION"),
    )?;
    if apps.len() > 1 {
        page.write_str("<nav aria-label=\"Programs\">")?;
        apps.iter().try_for_each(|app| write!(page, "<a href=\"?app={}\">{}</a>", QueryValue(app), Text(app)))?;
        page.write_str("</nav>\n")?;
    }
    if report.simulated {
        writeln!(page, "<p class=\"simulated\">{}</p>", sentences::SIMULATED)?;
    }
    let join = Join::new(&subject.history);
    page.write_str("<main>\n")?;
    verdict::write(page, report)?;
    timeline::write(page, subject.program.as_ref(), &join, report)?;
    kernels::write(page, report, &join)?;
    page.write_str("</main>\n<footer>")?;
    sentences::caveats(report).iter().try_for_each(|caveat| write!(page, "<p>{}</p>", Text(caveat)))?;
    page.write_str("</footer>\n</html>\n")
}
