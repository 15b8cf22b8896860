//! A row for each frame. The columns are a contract: they may be added at the end, never changed.

use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};

use super::text::printable;
use crate::explain::Subject;
use crate::timeline::{Join, Phase};

pub fn write(subject: &Subject, out: impl Write) -> io::Result<()> {
    // The library's own conversion loses the kind, which tells a closed pipe from a full disk.
    rows(subject, out).map_err(|error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    })
}

fn rows(subject: &Subject, out: impl Write) -> csv::Result<()> {
    let mut table = WriterBuilder::new().has_headers(false).quote_style(QuoteStyle::NonNumeric).from_writer(out);
    let first = ["app", "frame", "frames", "at_seconds", "seconds", "work_seconds"].map(String::from);
    let phases = Phase::ALL.map(|phase| format!("{}_seconds", phase.name()));
    table.write_record(first.into_iter().chain(phases).chain(["throttle".into()]))?;
    let Some((program, run)) = subject.program.as_ref().and_then(|program| Some((program, program.span()?))) else {
        return Ok(table.flush()?);
    };
    let (join, app) = (Join::new(&subject.history), as_text(&program.app.name));
    let nanosecond = |seconds: f64| (seconds * 1e9).round() / 1e9;
    for frame in program.frames() {
        table.serialize((
            &app,
            frame.number,
            frame.count,
            frame.span.start.seconds_since(run.start),
            nanosecond(frame.duration()),
            frame.spent.map(|_| nanosecond(frame.work())),
            frame.phases().map_or([None; Phase::ALL.len()], |phases| phases.map(|seconds| Some(nanosecond(seconds)))),
            join.label(program, frame).map_or("none", |reason| reason.name()),
        ))?;
    }
    Ok(table.flush()?)
}

/// A spreadsheet takes a cell that begins otherwise for a formula, a number or a date, quoted or not.
fn as_text(name: &str) -> String {
    let name = printable(name);
    if name.starts_with(char::is_alphabetic) { name } else { format!("'{name}") }
}
