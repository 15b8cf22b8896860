//! The report on an app's recent past.

use crate::exporter::Exporter;
use crate::model::{Time, WallClock};
use crate::report::{self, severity::Severity};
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

/// Slow. `None` if `app` is not known. Without one, it is of the program that `/` lists first.
pub fn make(exporter: &Exporter, app: Option<&str>, form: ReportFormat) -> anyhow::Result<Option<String>> {
    let explained = |app: Option<&str>| exporter.subject(app).map(|subject| (subject.explain(), subject));
    let worst = || {
        let all = exporter.apps().into_iter().filter_map(|app| explained(Some(&app)));
        all.min_by(|a, b| Severity::of(&a.0, &a.1).worst_first(&Severity::of(&b.0, &b.1)))
    };
    let Some((report, subject)) = app.is_none().then(worst).flatten().or_else(|| explained(app)) else {
        return Ok(None);
    };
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
