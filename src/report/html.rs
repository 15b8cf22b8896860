//! The report as one self-contained page.

use crate::explain::{Report, Subject};

/// `apps` are the others that a live exporter can show.
pub fn render(report: &Report, _subject: &Subject, _apps: &[&str]) -> String {
    let text = super::text::render(report).replace('&', "&amp;").replace('<', "&lt;");
    format!("<!doctype html><meta charset=utf-8><title>accel-exporter</title><pre>{text}</pre>\n")
}
