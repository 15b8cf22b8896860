//! The report on an app's recent past.

use crate::exporter::Exporter;
use crate::model::{Time, WallClock};
use crate::report;
use crate::ti::report::{TiLog, TiReport};

#[derive(Clone, Copy)]
pub enum ReportFormat {
    Page,
    Json,
    Text,
}

/// The value of `app` in a URL's query. Empty, as from a dashboard with nothing chosen, means none.
pub fn chosen_app(query: Option<&str>) -> Option<String> {
    let (_, app) = form_urlencoded::parse(query?.as_bytes()).find(|(key, _)| key == "app")?;
    (!app.is_empty()).then(|| app.into_owned())
}

/// Slow. `None` if `app` is not known.
pub fn make(exporter: &Exporter, app: Option<&str>, form: ReportFormat) -> anyhow::Result<Option<String>> {
    let Some(subject) = exporter.subject(app) else { return Ok(None) };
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
            ti => report::text::render(&report) + &ti.map_or(String::new(), |ti| format!("\n{ti}")),
        },
        ReportFormat::Page => {
            let apps = exporter.apps();
            report::html::render_live(
                ti.as_ref().map(TiReport::summary),
                &report,
                &subject,
                &apps.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
                WallClock::now(),
            )
        }
    }))
}
