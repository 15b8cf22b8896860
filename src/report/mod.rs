//! A report as text, as JSON and as a page.

pub mod html;
pub mod sentences;
pub mod text;
pub mod words;

use crate::explain::Report;

pub fn json(report: &Report) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(report)? + "\n")
}
