//! The report on an app's recent past.

use crate::exporter::Exporter;
use crate::model::{Selector, Time, WallClock};
use crate::report::{self, severity::Severity};
use crate::ti::report::{TiLog, TiReport};

#[derive(Clone, Copy)]
pub enum ReportFormat {
    Page,
    Json,
    Text,
}

/// Slow. `None` if no such app is known. Of several, it is of the one that `/` lists first.
pub fn make(exporter: &Exporter, chosen: &Selector, form: ReportFormat) -> anyhow::Result<Option<String>> {
    let explained = |chosen: &Selector| exporter.subject(chosen).map(|subject| (subject.explain(), subject));
    let apps = exporter.apps();
    let each = apps.iter().filter(|app| chosen.matches(&app.name, &app.owner));
    let worst = each
        .filter_map(|app| explained(&Selector::only(app, &apps)))
        .min_by(|a, b| Severity::of(&a.0, &a.1).worst_first(&Severity::of(&b.0, &b.1)));
    let Some((report, subject)) = worst.or_else(|| explained(chosen)) else { return Ok(None) };
    let board = exporter.pipeline.with_current(|current| TiLog::of_readings(current, Time::now()));
    let ti = board.zip(exporter.ti_goal.get()).and_then(|(board, goal)| board.answer(goal));
    Ok(Some(match form {
        ReportFormat::Json => {
            let json = report::json::render(&report);
            let Some(ti) = ti else { return Ok(Some(json)) };
            let mut whole = serde_json::from_str(&json)?;
            ti.add_to(&mut whole);
            format!("{whole:#}\n")
        }
        ReportFormat::Text => match ti {
            Some(ti) if report.app.is_none() => ti.to_string(),
            ti => report::text::render(&report) + &ti.map_or(String::new(), |ti| format!("\n{ti}")),
        },
        ReportFormat::Page => {
            report::html::render_live(ti.as_ref().map(TiReport::summary), &report, &subject, &apps, WallClock::now())
        }
    }))
}
