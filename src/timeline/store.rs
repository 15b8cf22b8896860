//! The timeline itself: it routes inputs, and keeps its size in bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::devices::Devices;
use super::program::Context;
use super::totals::SeriesLimits;
use super::{History, Join, Program, Totals};
use crate::limits::{Limit, MOST_PROBE_CONNECTIONS};
use crate::model::{AppId, Event, NO_OWNER, ProgramId, Sample, Time};

/// How much a timeline keeps. It has no say in what is made of an input.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// `None` keeps the whole run, coarsened as needed.
    age: Option<Duration>,
    /// Shared among the programs.
    frames: usize,
    most_frames_each: usize,
    waiting_records: usize,
    hardware_steps: usize,
    ended_programs: usize,
    series: SeriesLimits,
}

/// Ten minutes, in a few tens of MB however many programs report.
pub const RECENT: Retention = Retention {
    age: Some(Duration::from_secs(600)),
    frames: 200_000,
    most_frames_each: 40_000,
    waiting_records: 1_000_000,
    hardware_steps: 100_000,
    ended_programs: 128,
    series: SeriesLimits {
        apps: 256,
        per_app: 200,
        in_all: 2_000,
        reserved_per_app: 8,
        kept_per_app: 2_500,
        kept_in_all: 5_000,
    },
};

/// Over four hours at 60 frames a second, before any frames are merged.
pub const WHOLE_RUN: Retention = Retention {
    age: None,
    frames: 1_000_000,
    most_frames_each: 1_000_000,
    waiting_records: 2_000_000,
    hardware_steps: 2_000_000,
    ended_programs: 64,
    series: SeriesLimits {
        apps: 256,
        per_app: 5_000,
        in_all: 5_000,
        reserved_per_app: 8,
        kept_per_app: 0,
        kept_in_all: 0,
    },
};

/// With room for frame logs, and for programs that have ended.
const MAX_PROGRAMS: usize = MOST_PROBE_CONNECTIONS + 256;
/// About 5 MB.
const MOST_WAITING_RECORDS_EACH: usize = 200_000;
/// By the samples' own times, so that a recording is cut into frames just as the live run was.
pub const ADVANCE_PERIOD: Duration = Duration::from_millis(500);
/// Frames are dropped in batches, so hardware is kept longer by one of this many parts: no frame outlives its evidence.
const SPARE_PARTS: u32 = 4;
/// How many samples or events may come between two checks of the bounds.
const SAMPLES_PER_CHECK: usize = 100;
const EVENTS_PER_CHECK: usize = 100_000;

#[derive(Debug)]
pub struct Timeline {
    retention: Retention,
    frame_kernel: Option<String>,
    /// Overrides the prefix that programs were started with.
    pub frame_range: Option<String>,
    /// Whether one app has totals for each of its owners.
    pub totals_by_owner: bool,
    history: History,
    programs: BTreeMap<ProgramId, Program>,
    running: usize,
    devices: Devices,
    totals: Arc<Totals>,
    now: Time,
    advance_due: Time,
    samples: usize,
    unchecked_events: usize,
}

impl Timeline {
    pub fn new(retention: Retention, frame_kernel: Option<String>) -> Self {
        Self {
            retention,
            frame_kernel,
            frame_range: None,
            totals_by_owner: false,
            history: History::default(),
            programs: BTreeMap::new(),
            running: 0,
            devices: Devices::default(),
            totals: Arc::new(Totals::new(retention.series)),
            now: Time(0),
            advance_due: Time(0),
            samples: 0,
            unchecked_events: 0,
        }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn programs(&self) -> &BTreeMap<ProgramId, Program> {
        &self.programs
    }

    pub fn running(&self) -> usize {
        self.running
    }

    pub fn totals(&self) -> &Arc<Totals> {
        &self.totals
    }

    pub fn frame_kernel(&self) -> Option<&str> {
        self.frame_kernel.as_deref()
    }

    pub fn into_parts(self) -> (History, BTreeMap<ProgramId, Program>) {
        (self.history, self.programs)
    }

    pub fn add_sample(&mut self, sample: &Sample) {
        self.now = self.now.max(sample.at);
        self.history.apply(sample);
        self.samples += 1;
        if self.samples.is_multiple_of(SAMPLES_PER_CHECK) {
            self.history.bound(
                self.retention.age.map_or(Time(0), |age| self.now - age - age / SPARE_PARTS),
                self.retention.hardware_steps,
            );
        }
        if self.now >= self.advance_due {
            self.advance_due = self.now + ADVANCE_PERIOD;
            self.advance();
        }
    }

    pub fn add_events(&mut self, id: ProgramId, events: &[Event]) {
        for group in events.split_inclusive(|event| matches!(event, Event::Started { .. } | Event::Ended)) {
            let room = (self.retention.waiting_records / self.running.max(1)).min(MOST_WAITING_RECORDS_EACH);
            let mut context =
                Context { history: &self.history, totals: &self.totals, devices: &mut self.devices, now: self.now };
            if let Some(program) = self.programs.get_mut(&id).filter(|program| program.ended.is_none()) {
                for event in group {
                    program.apply(event, &mut context);
                    program.framing.keep_within(room);
                }
            }
            match group.last() {
                Some(Event::Started { app }) => self.start(id, app),
                Some(Event::Ended) => self.end(id),
                _ => {}
            }
        }
        self.unchecked_events += events.len();
        if self.unchecked_events > EVENTS_PER_CHECK {
            self.bound_programs();
        }
    }

    /// Closes the frames that have settled, and lets old things go.
    fn advance(&mut self) {
        let now = self.now;
        for program in self.programs.values_mut().filter(|program| program.ended.is_none()) {
            program.framing.advance(now);
            program.touch(now);
        }
        self.bound_programs();
        if let Some(age) = self.retention.age {
            self.programs.retain(|_, program| program.ended.is_none_or(|ended| now.since(ended) < age));
            self.totals.renew(now);
        }
    }

    /// What programs have shown of their devices; the caller feeds it back as a hardware sample.
    pub fn device_sample(&mut self, now: Time) -> Sample {
        let running = self.programs.values().filter(|program| program.ended.is_none());
        running.flat_map(Program::device_ids).for_each(|id| self.devices.touch(id, now));
        self.devices.sample(&self.history, now)
    }

    /// Ends the programs that are still running, as a recording that was cut short leaves them.
    pub fn finish(&mut self) {
        self.programs.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.end(id));
    }

    fn start(&mut self, id: ProgramId, AppId { name, owner }: &AppId) {
        if self.programs.len() >= MAX_PROGRAMS {
            return Limit::ProbeConnections.refuse(1);
        }
        let name = if name.is_empty() { "(unnamed)" } else { name };
        let app = AppId::new(name, if self.totals_by_owner { owner } else { &NO_OWNER });
        if self.retention.age.is_some() && !self.totals.has_room_for(&app) {
            self.forget_an_ended_app();
        }
        let app = self.totals.app(app, self.now);
        self.programs
            .entry(id)
            .or_insert_with(|| {
                Program::new(app, owner.clone(), self.frame_kernel.as_deref(), self.frame_range.as_deref())
            })
            .touch(self.now);
        self.count_programs();
    }

    /// Its programs are kept for their reports, and hold its place.
    fn forget_an_ended_app(&mut self) {
        let app_of = |program: &Program| Arc::as_ptr(&program.app);
        let running: BTreeSet<_> = self.programs.values().filter(|each| each.ended.is_none()).map(app_of).collect();
        let ended = self.programs.values().filter(|each| !running.contains(&app_of(each)));
        let oldest = ended.min_by_key(|each| each.ended).map(app_of);
        self.programs.retain(|_, each| Some(app_of(each)) != oldest);
    }

    fn end(&mut self, id: ProgramId) {
        let Some(program) = self.programs.get_mut(&id).filter(|program| program.ended.is_none()) else { return };
        program.finish();
        program.touch(self.now);
        program.ended = Some(self.now);
        self.count_frames();
        let ended = || self.programs.iter().filter(|(_, program)| program.ended.is_some());
        if ended().count() > self.retention.ended_programs {
            let longest_first = self.retention.age.is_none();
            let mut runs = BTreeMap::<&str, usize>::new();
            ended().for_each(|(_, program)| *runs.entry(&program.app.name).or_default() += 1);
            // Live, an app that is run in a loop gives up its own oldest runs, and no other app's last.
            let worth = |program: &Program| {
                let length = program.span().map(|span| span.end.since(span.start));
                let is_only_run = runs[&*program.app.name] == 1;
                let length = length.map(|length| if longest_first { length } else { Duration::ZERO });
                (is_only_run && !longest_first, length, program.ended)
            };
            if let Some((&least, _)) = ended().min_by_key(|(_, program)| worth(program)) {
                self.programs.remove(&least);
            }
        }
        self.count_programs();
    }

    fn count_programs(&mut self) {
        self.running = self.programs.values().filter(|program| program.ended.is_none()).count();
        self.totals.set_programs(self.running);
    }

    /// Adds new frames to their apps' totals, which only a live exporter shows.
    fn count_frames(&mut self) {
        let pending =
            self.retention.age.is_some() && self.programs.values().any(|program| program.framing.uncounted > 0);
        let join = pending.then(|| Join::new(&self.history));
        for program in self.programs.values_mut() {
            let first = program.frames().len().saturating_sub(std::mem::take(&mut program.framing.uncounted));
            if let Some(join) = &join {
                program.frames()[first..]
                    .iter()
                    .for_each(|frame| program.app.add_frame(frame, join.label(program, frame)));
            }
        }
    }

    fn bound_programs(&mut self) {
        self.unchecked_events = 0;
        self.count_frames();
        let with_a_past = self.programs.values().filter(|program| program.span().is_some()).count();
        // A short run that has ended leaves the rest of its share to the others.
        let ended = self.programs.values().filter(|program| program.ended.is_some() && program.span().is_some());
        let short = ended.map(Program::size).filter(|&size| size <= self.retention.frames / with_a_past);
        let (count, taken) = short.fold((0, 0), |(count, taken), size| (count + 1, taken + size));
        let most = (self.retention.frames - taken) / (with_a_past - count).max(1);
        let most = most.min(self.retention.most_frames_each);
        self.programs.values_mut().for_each(|program| program.bound(self.retention.age, most));
    }
}
