//! The report on an app's recent past.

use crate::exporter::Exporter;
use crate::model::{AppId, Selector, Time, WallClock};
use crate::report::{self, severity::Severity};
use crate::ti::report::{TiLog, TiReport};

const NO_PROGRAM: &str = "Start a program with `accel-exporter run -- PROGRAM`. If a TI feed should be reporting, \
                          `accel-exporter doctor` with the same flags checks it.\n";

#[derive(Clone, Copy)]
pub enum ReportFormat {
    Page,
    Json,
    Text,
}

/// Slow. `None` if no such app is known. Of several, it is of the one that `/` lists first.
pub fn make(exporter: &Exporter, chosen: &Selector, form: ReportFormat) -> anyhow::Result<Option<String>> {
    let apps = exporter.apps();
    let Some(subject) = exporter.subject(&worst(exporter, chosen, &apps)) else { return Ok(None) };
    let report = subject.explain();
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
            None if report.app.is_none() => report::text::render(&report) + NO_PROGRAM,
            ti => report::text::render(&report) + &ti.map_or(String::new(), |ti| format!("\n{ti}")),
        },
        ReportFormat::Page => {
            report::html::render_live(ti.as_ref().map(TiReport::summary), &report, &subject, &apps, WallClock::now())
        }
    }))
}

/// Narrows `chosen` to one app.
fn worst(exporter: &Exporter, chosen: &Selector, apps: &[AppId]) -> Selector {
    if apps.iter().filter(|app| chosen.matches(&app.name, &app.owner)).count() < 2 {
        return chosen.clone();
    }
    let each = exporter.map_subjects(chosen, |subject| {
        Some((Severity::of(&subject.explain(), subject), subject.program.as_ref()?.app_id()))
    });
    let worst = each.into_iter().min_by(|a, b| a.0.worst_first(&b.0));
    worst.map_or_else(|| chosen.clone(), |(_, app)| Selector::only(&app, apps))
}
