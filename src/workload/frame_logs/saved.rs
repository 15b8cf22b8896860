//! A frame log that is complete, of whichever kind, replayed as events and samples.

use std::path::Path;
use std::time::Duration;

use anyhow::bail;

use super::sensors::SensorSamples;
use super::{gfxinfo, mangohud, presentmon};
use crate::model::{Event, FrameLog, Input, ProgramId, Time};

/// Late enough on the clock that a first frame can begin before logging did.
pub(super) const ORIGIN: Time = Time(3_600_000_000_000);

pub struct SavedLog<F> {
    app: String,
    sink: F,
    mangohud: mangohud::MangoHudParser,
    presentmon: presentmon::PresentMonLog,
    gfxinfo: gfxinfo::GfxinfoDump,
    sensors: SensorSamples,
    /// MangoHud's program, when its last frame ended, and that row's `elapsed`.
    last_row: Option<(ProgramId, Time, Duration)>,
    unsent: Vec<Event>,
}

impl<F: FnMut(Input)> SavedLog<F> {
    pub fn new(path: &Path, sink: F) -> Self {
        let (mangohud, presentmon, gfxinfo, last_row, unsent) = Default::default();
        let sensors = SensorSamples::new(FrameLog::MangoHud);
        Self { app: mangohud::app_of(path), sink, mangohud, presentmon, gfxinfo, sensors, last_row, unsent }
    }

    pub fn line(&mut self, line: &str) {
        if self.presentmon.has_header() {
            self.presentmon.line(line);
        } else if let Some(row) = self.mangohud.line(line) {
            self.replay(row);
        } else if !self.mangohud.has_header() {
            self.gfxinfo.line(line);
            self.presentmon.line(line);
        }
    }

    /// Whether the lines so far are from a frame log.
    pub fn is_recognised(&self) -> bool {
        self.mangohud.has_header() || self.presentmon.has_header() || self.gfxinfo.recognised
    }

    fn replay(&mut self, row: mangohud::MangoHudRow) {
        let (program, last_end, last_elapsed) = self.last_row.unwrap_or_else(|| {
            self.unsent.push(Event::Started { app: self.app.as_str().into() });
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

    /// Gives what the user should know of this log; `None` if it is no frame log. `app` is the program that is wanted.
    pub fn finish(mut self, app: Option<&str>) -> anyhow::Result<Option<Vec<String>>> {
        let (tool, bad_rows, notes) = if self.presentmon.has_header() {
            ("PresentMon", self.presentmon.bad_rows(), self.presentmon.replay(app, &self.app, &mut self.sink))
        } else if self.mangohud.has_header() {
            let notes = self.last_row.map(|(program, ..)| {
                self.unsent.push(Event::Ended);
                (self.sink)(Input::Program(program, self.unsent));
                self.mangohud.sampling_caveat().into_iter().chain(self.sensors.caveat()).collect()
            });
            ("MangoHud", self.mangohud.bad_rows(), notes)
        } else {
            return self.replay_gfxinfo();
        };
        match (notes, bad_rows) {
            (None, Some((_, first))) => bail!("no row of this {tool} log can be read: {first}"),
            (None, None) => bail!("this {tool} log has no frames"),
            (Some(mut notes), bad_rows) => {
                let left_out =
                    |(count, first)| format!("{count} of the log's rows could not be read; the first, {first}.");
                notes.extend(bad_rows.map(left_out));
                Ok(Some(notes))
            }
        }
    }

    fn replay_gfxinfo(mut self) -> anyhow::Result<Option<Vec<String>>> {
        if !self.gfxinfo.recognised {
            return Ok(None);
        }
        if self.gfxinfo.frames.is_empty() {
            bail!("this gfxinfo dump has no completed frames: add `framestats`, and use the app just before dumping");
        }
        for (app, frames) in self.gfxinfo.frames {
            let frames = frames.iter().map(gfxinfo::GfxinfoFrame::event);
            let events = [Event::Started { app: app.into() }].into_iter().chain(frames).chain([Event::Ended]);
            (self.sink)(Input::Program(ProgramId::fresh(), events.collect()));
        }
        Ok(Some(Vec::new()))
    }
}
