//! The report on an app's recent past.

use crate::exporter::Exporter;
use crate::report;

#[derive(Clone, Copy)]
pub enum ReportFormat {
    Page,
    Json,
}

/// The value of `app` in a URL's query. Empty, as from a dashboard with nothing chosen, means none.
pub fn chosen_app(query: Option<&str>) -> Option<String> {
    let (_, app) = form_urlencoded::parse(query?.as_bytes()).find(|(key, _)| key == "app")?;
    (!app.is_empty()).then(|| app.into_owned())
}

/// Slow. `None` if `app` is not known.
pub fn make(exporter: &Exporter, app: Option<&str>, form: ReportFormat) -> anyhow::Result<Option<String>> {
    let Some(subject) = exporter.pipeline.subject(app) else { return Ok(None) };
    let report = subject.explain();
    Ok(Some(match form {
        ReportFormat::Json => report::json::render(&report),
        ReportFormat::Page => {
            let apps = exporter.apps();
            report::html::render(&report, &subject, &apps.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        }
    }))
}
