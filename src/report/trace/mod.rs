//! A run as a Perfetto trace. Commands are written as they come, and the rest when the run is over.

mod hardware;
mod lanes;
mod packets;
mod writer;

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use self::lanes::Lanes;
use self::packets::Value::{Count, Number, Text};
use self::writer::{TrackId, Writer};
use super::sentences;
use super::text::printable;
use crate::explain::{Finding, Report, Subject};
use crate::model::{ProgramId, Span, Time};
use crate::timeline::{Command, Join, Phase, Program};

const SAMPLED: &str = "Only timed commands are shown, so a gap need not be idle time. \
    A command's weight is how many it stands for. Those of one queue that overlap are in different lanes.";
/// Of a device. A program may make a queue for each frame; later ones count as unknown.
const MOST_QUEUES: usize = 64;

pub struct Trace<W> {
    writer: Writer<W>,
    devices: HashMap<(ProgramId, Arc<str>), Device>,
    left_out: u64,
}

/// One process's use of one device.
struct Device {
    group: TrackId,
    /// In the order of their first commands.
    queues: Vec<(u32, Queue)>,
    unknown_queue: Queue,
}

#[derive(Default)]
struct Queue {
    lanes: Lanes,
    tracks: Vec<TrackId>,
}

impl Device {
    /// With its number, from 1, if it is known.
    fn queue(&mut self, id: Option<u32>) -> (Option<usize>, &mut Queue) {
        let index = self.queues.iter().position(|(known, _)| Some(*known) == id).unwrap_or(self.queues.len());
        if index == self.queues.len() && index < MOST_QUEUES {
            self.queues.extend(id.map(|id| (id, Queue::default())));
        }
        self.queues.get_mut(index).map_or((None, &mut self.unknown_queue), |(_, queue)| (Some(index + 1), queue))
    }
}

impl<W: Write> Trace<W> {
    pub fn new(out: W) -> io::Result<Self> {
        Ok(Self { writer: Writer::new(out)?, devices: HashMap::default(), left_out: 0 })
    }

    pub fn add(&mut self, command: &Command) -> io::Result<()> {
        let Command { app, operation, .. } = *command;
        let device = match self.devices.entry((command.program, operation.device.clone())) {
            Occupied(known) => known.into_mut(),
            Vacant(new) => {
                let name = format!("Timed commands of {app} on {}", operation.device);
                let group = self.writer.track(TrackId::ROOT, &name, SAMPLED)?;
                new.insert(Device { group, queues: Vec::new(), unknown_queue: Queue::default() })
            }
        };
        let (group, (number, queue)) = (device.group, device.queue(command.queue));
        let Some((lane, span)) = queue.lanes.place(command) else {
            self.left_out += 1;
            return Ok(());
        };
        if lane == queue.tracks.len() {
            let name = match number {
                Some(number) if lane == 0 => format!("Queue {number}"),
                Some(number) => format!("Queue {number}, lane {}", lane + 1),
                None => format!("Lane {}", lane + 1),
            };
            queue.tracks.push(self.writer.track(group, &name, SAMPLED)?);
        }
        let work = (if operation.is_kernel() { "work_items" } else { "bytes" }, Count(command.work));
        let mut arguments = vec![("weight", Count(command.weight.into())), work];
        arguments.extend(command.wait.map(|wait| ("queued_seconds", Number(wait.as_secs_f64()))));
        self.writer.slice(queue.tracks[lane], span, operation.label(), arguments)
    }

    /// `report` is what `subject` explains to.
    pub fn finish(mut self, report: &Report, subject: &Subject) -> io::Result<W> {
        if let Some((program, run)) = subject.program.as_ref().and_then(|program| Some((program, program.span()?))) {
            self.frames(program, &Join::new(&subject.history))?;
            self.findings(report, run.start)?;
        }
        hardware::write(&mut self.writer, &subject.history)?;
        Ok(self.writer.out)
    }

    fn frames(&mut self, program: &Program, join: &Join) -> io::Result<()> {
        let track = self.writer.track(TrackId::ROOT, &format!("Frames of {}", program.app_id()), "")?;
        let mut last_end = Time(0);
        for frame in program.frames() {
            let mut arguments = vec![("frame", Count(frame.number)), ("frames", Count(frame.count.into()))];
            let phases = frame.phases().into_iter().flat_map(|seconds| Phase::ALL.into_iter().zip(seconds));
            arguments.extend(phases.map(|(phase, seconds)| (phase.name(), Number(seconds))));
            arguments.extend(join.label(program, frame).map(|reason| ("throttle", Text(reason.name().into()))));
            let span = Span::new(frame.span.start.max(last_end), frame.span.end.max(last_end));
            self.writer.slice(track, span, "Frame", arguments)?;
            last_end = span.end;
        }
        Ok(())
    }

    fn findings(&mut self, report: &Report, start: Time) -> io::Result<()> {
        let track = self.writer.track(TrackId::ROOT, "Findings", "")?;
        let cause = |causes: &[Finding]| causes.first().map(|largest| ("cause", Text(largest.cause.name().into())));
        for slowdown in &report.slowdowns {
            let text = ("text", Text(printable(&sentences::headline(report, slowdown))));
            self.writer.instant(
                track,
                slowdown.at,
                "Slowdown",
                [text].into_iter().chain(cause(&slowdown.causes)).collect(),
            )?;
        }
        for hitch in &report.hitches {
            let at = start + Duration::try_from_secs_f64(hitch.at_seconds).unwrap_or_default();
            let arguments = [("frame", Count(hitch.frame))].into_iter().chain(cause(&hitch.causes));
            self.writer.instant(track, at, "Hitch", arguments.collect())?;
        }
        let crowded =
            (self.left_out > 0).then(|| format!("{} commands found no free lane, and are left out.", self.left_out));
        let simulated = report.simulated.then(|| sentences::SIMULATED.to_owned());
        for note in simulated.into_iter().chain(crowded).chain(sentences::caveats(report)) {
            self.writer.instant(track, start, "Note", vec![("text", Text(printable(&note)))])?;
        }
        Ok(())
    }
}
