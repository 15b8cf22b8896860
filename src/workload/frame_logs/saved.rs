//! A frame log that is complete, of whichever kind, replayed as events and samples.

use std::path::Path;
use std::time::Duration;

use anyhow::{anyhow, bail};

use super::columns::CsvColumns;
use super::sensors::SensorSamples;
use super::{gfxinfo, mangohud};
use crate::model::{Event, FrameLog, Input, ProgramId, Time};

/// Late enough on the clock that a first frame can begin before logging did.
const ORIGIN: Time = Time(3_600_000_000_000);

pub struct SavedLog<F> {
    app: String,
    sink: F,
    mangohud: mangohud::MangoHudParser,
    gfxinfo: gfxinfo::GfxinfoDump,
    sensors: SensorSamples,
    /// MangoHud's program, when its last frame ended, and that row's `elapsed`.
    last_row: Option<(ProgramId, Time, Duration)>,
    unsent: Vec<Event>,
    /// What to say if this turns out to be no frame log, though it looks like one.
    near_miss: Option<&'static str>,
}

impl<F: FnMut(Input)> SavedLog<F> {
    pub fn new(path: &Path, sink: F) -> Self {
        let (mangohud, gfxinfo, sensors, last_row, unsent, near_miss) = Default::default();
        Self { app: mangohud::app_of(path), sink, mangohud, gfxinfo, sensors, last_row, unsent, near_miss }
    }

    pub fn line(&mut self, line: &str) {
        if let Some(row) = self.mangohud.line(line) {
            self.replay(row);
        } else if !self.mangohud.has_header() {
            self.gfxinfo.line(line);
            if line.contains("Average FPS") && line.contains("Min FPS") {
                self.near_miss = Some("this is MangoHud's summary: give the log beside it, without `_summary`");
            } else if CsvColumns::from_header(line, ["frametime"], 1).is_some() {
                self.near_miss = Some("a MangoHud log needs the columns fps, frametime and elapsed");
            }
        }
    }

    /// Whether the lines so far are from a frame log.
    pub fn is_recognised(&self) -> bool {
        self.mangohud.has_header() || self.gfxinfo.recognised
    }

    fn replay(&mut self, row: mangohud::MangoHudRow) {
        let (program, last_end, last_elapsed) = self.last_row.unwrap_or_else(|| {
            self.unsent.push(Event::Started { app: self.app.clone() });
            (ProgramId::fresh(), ORIGIN, Duration::ZERO)
        });
        // `elapsed` falls where logs were joined, or the last row was cut short.
        let end = last_end + row.elapsed.checked_sub(last_elapsed).unwrap_or(row.frame);
        self.last_row = Some((program, end, row.elapsed));
        if let Some(sample) = self.sensors.sample(end, self.mangohud.gpu(), &row.sensors) {
            (self.sink)(Input::Hardware(sample));
        }
        self.unsent.push(Event::Frame { log: FrameLog::MangoHud, end, duration: row.frame });
        if self.unsent.len() == 256 {
            (self.sink)(Input::Program(program, std::mem::take(&mut self.unsent)));
        }
    }

    /// Gives what the user should know of this log; `None` if it is no frame log.
    pub fn finish(mut self) -> anyhow::Result<Option<Vec<String>>> {
        let bad_rows = self.mangohud.bad_rows();
        if let Some((program, ..)) = self.last_row {
            self.unsent.push(Event::Ended);
            (self.sink)(Input::Program(program, self.unsent));
            let left_out = bad_rows
                .map(|(count, first)| format!("{count} of the log's rows could not be read; the first, {first}."));
            return Ok(Some(
                self.mangohud.sampling_caveat().into_iter().chain(self.sensors.caveat()).chain(left_out).collect(),
            ));
        }
        match bad_rows {
            Some((_, first)) => bail!("no row of this MangoHud log can be read: {first}"),
            None if self.mangohud.has_header() => bail!("this MangoHud log has no frames"),
            None if !self.gfxinfo.recognised => return self.near_miss.map_or(Ok(None), |cause| Err(anyhow!(cause))),
            None if self.gfxinfo.frames.is_empty() => {
                bail!(
                    "this gfxinfo dump has no completed frames: add `framestats`, and use the app just before dumping"
                )
            }
            None => {}
        }
        for (app, frames) in self.gfxinfo.frames {
            let frames = frames.iter().map(gfxinfo::GfxinfoFrame::event);
            let events = [Event::Started { app }].into_iter().chain(frames).chain([Event::Ended]);
            (self.sink)(Input::Program(ProgramId::fresh(), events.collect()));
        }
        Ok(Some(Vec::new()))
    }
}
