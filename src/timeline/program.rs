//! One process's part of the timeline: it takes records in, and has frames and usage to show.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use accel_protocol::{DeviceKind, LossReason, Message, Record};
use foldhash::HashMap;

use super::devices::{BusyIntervals, Devices};
use super::frames::activity::{Activity, ActivityKind};
use super::frames::framing::Framing;
use super::ranges::FrameRanges;
use super::thinning::{SHORT, bound, bound_sparing};
use super::{App, Frame, FrameSource, History, Method, Nesting, Operation, OperationName, Pace, Totals};
use crate::limits::Limit;
use crate::model::units::Celsius;
use crate::model::{AppId, Event, Owner, Span, ThreadUsage, Time};

/// A probe that declares more is broken or hostile.
const MAX_DEVICE_IDS: usize = 256;
const MAX_OPERATION_IDS: usize = 16_384;
const MAX_NOTICES: usize = 4;
/// Threads are sampled ten times a second, and frames come faster.
const FRAMES_FOR_A_THREAD_SAMPLE: usize = 8;
/// A record with no wait in this many nanoseconds may cover many frames. Its CPU time is spread over them.
const LONG_HOST_RECORD: u64 = 200_000_000;
/// Of the time. Less waiting for a CPU than this makes no gaps between frames.
const STARVED: f32 = 0.1;

#[derive(Clone, Debug)]
pub struct Program {
    pub app: Arc<App>,
    /// Its app has one only where series are labelled with it.
    pub owner: Owner,
    pub ended: Option<Time>,
    pub threads: Vec<ThreadUsage>,
    pub losses: BTreeMap<LossReason, u64>,
    /// What its probe had to say to the user.
    pub notices: Vec<String>,
    pub(super) framing: Framing,
    ranges: FrameRanges,
    last_host_record: Option<u64>,
    /// For the next host record.
    submitter_cpu: Option<u64>,
    devices: HashMap<u32, UsedDevice>,
    /// The probe's id of an operation, to its index and the probe's id of its device.
    operation_ids: HashMap<u32, (u32, u32)>,
}

#[derive(Clone, Debug)]
struct UsedDevice {
    id: Arc<str>,
    cpus: u32,
    method: Method,
    busy: BusyIntervals,
}

/// What a program's records are joined to.
pub(super) struct Context<'a> {
    pub history: &'a History,
    pub totals: &'a Totals,
    pub devices: &'a mut Devices,
    pub now: Time,
}

impl Program {
    pub(super) fn new(app: Arc<App>, owner: Owner, frame_kernel: Option<&str>, frame_range: Option<&str>) -> Self {
        let framing = Framing::new(frame_kernel);
        Self {
            app,
            owner,
            ended: None,
            threads: Vec::new(),
            losses: BTreeMap::new(),
            notices: Vec::new(),
            framing,
            ranges: FrameRanges::new(frame_range),
            last_host_record: None,
            submitter_cpu: None,
            devices: HashMap::default(),
            operation_ids: HashMap::default(),
        }
    }

    pub fn app_id(&self) -> AppId {
        AppId { name: self.app.name.clone(), owner: self.owner.clone() }
    }

    pub fn frames(&self) -> &[Frame] {
        &self.framing.frames
    }

    pub fn frame_source(&self) -> Option<&FrameSource> {
        self.framing.source.as_ref().filter(|_| !self.framing.frames.is_empty())
    }

    pub fn frames_are_in_doubt(&self) -> bool {
        self.frame_source().is_some_and(|source| self.framing.chooser.doubts(source))
    }

    /// A copy to analyse as it stands. The records that it leaves out can take several times the memory of the rest.
    pub fn without_records(&self) -> Self {
        Self {
            ended: self.ended,
            threads: self.threads.clone(),
            losses: self.losses.clone(),
            notices: self.notices.clone(),
            framing: self.framing.without_records(),
            ..Self::new(self.app.clone(), self.owner.clone(), None, None)
        }
    }

    /// For a copy of a running program: its frames as they would be cut if it ended now.
    pub fn reviewed(mut self) -> Self {
        self.framing.review();
        self
    }

    pub fn pace(&self) -> Pace {
        self.framing.builder.pace
    }

    pub fn operations(&self) -> &[Operation] {
        &self.framing.operations
    }

    /// By the id that its probe gave it.
    pub(super) fn operation_with_id(&self, id: u32) -> Option<&Operation> {
        self.operations().get(self.operation_ids.get(&id)?.0 as usize)
    }

    /// From its first frame to its last; without frames, from its first launch to its last.
    pub fn span(&self) -> Option<Span> {
        if let (Some(first), Some(last)) = (self.frames().first(), self.frames().last()) {
            return Some(Span::new(first.span.start, last.span.end));
        }
        let starts = self.operations().iter().filter_map(|operation| Some(operation.usage.first()?.span.start));
        let ends = self.operations().iter().filter_map(|operation| Some(operation.usage.last()?.span.end));
        Some(Span::new(starts.min()?, ends.max()?))
    }

    pub(super) fn apply(&mut self, event: &Event, context: &mut Context) {
        match event {
            Event::Probe(Message::Record(record) | Message::OnQueue { timing: record, .. }) => {
                self.take(record, context)
            }
            &Event::Probe(Message::SubmitterCpu { cpu }) => self.submitter_cpu = Some(cpu),
            &Event::Probe(Message::Compilation { at, duration }) => self
                .note(at.saturating_sub(duration / 2), ActivityKind::Compilation { seconds: seconds(duration) as f32 }),
            Event::Probe(Message::Api { device, name, timing_error }) => {
                Method::new(name, seconds(*timing_error))
                    .inspect(|method| self.set_method(*device, *method, context.devices));
            }
            Event::Probe(Message::BetweenDevices { operation }) => {
                if let Some((index, _)) = self.operation_ids.get_mut(operation)
                    && !self.framing.operations[*index as usize].name().is_kernel()
                {
                    *index = self.framing.between_devices(*index);
                }
            }
            &Event::Probe(Message::Range { at, ref name, chosen, shared }) => {
                if let Some(prefix) = self.ranges.begin(at, name, chosen, shared) {
                    self.framing.chooser.range.get_or_insert_with(|| prefix.into());
                    self.note(at, ActivityKind::Mark);
                }
            }
            &Event::Probe(Message::Present { at, vsync }) => self.note(at, ActivityKind::Present { vsync }),
            &Event::Probe(Message::RangeEnd { at, began_at }) => self.ranges.end(at, began_at),
            Event::Probe(Message::Notice { text }) if self.notices.len() < MAX_NOTICES => {
                self.notices.push(text.clone())
            }
            &Event::Frame { log, end, duration } => self.framing.add_logged(log, end, duration),
            Event::Threads(usage)
                if self.threads.last().is_none_or(|last| last.at <= usage.since) && usage.since < usage.at =>
            {
                self.threads.push(usage.clone());
                self.take_waits_for_a_cpu(usage, context.history);
            }
            Event::Probe(_) | Event::Started { .. } | Event::Threads(_) | Event::Ended => {}
        }
    }

    fn take(&mut self, record: &Record, context: &mut Context) {
        match *record {
            Record::Device { id, ref name, kind, pci, .. } if self.devices.len() < MAX_DEVICE_IDS => {
                let taken =
                    |known: &str| self.devices.iter().any(|(&other, device)| other != id && *device.id == *known);
                let known = context.devices.identify((name, kind, pci), taken, context.history, context.now);
                let cpus = if kind == DeviceKind::Cpu { context.history.cores().len().max(1) as u32 } else { 0 };
                self.devices
                    .insert(id, UsedDevice { id: known, cpus, method: Method::OPENCL, busy: BusyIntervals::default() });
            }
            Record::Operation { id, device: device_id, ref kind } if self.operation_ids.len() < MAX_OPERATION_IDS => {
                let Some(device) = self.devices.get(&device_id) else { return Limit::ProbeOperations.refuse(1) };
                let name = OperationName { device: device.id.clone(), kind: kind.clone() };
                let nesting = device.method.nesting_of(&name);
                let totals = context.totals.series(&self.app, name, context.now);
                totals.stats.lock().method = device.method;
                let index = self.framing.operation(totals, device.cpus, nesting);
                self.operation_ids.insert(id, (index, device_id));
            }
            Record::Device { .. } | Record::Operation { .. } => Limit::ProbeOperations.refuse(1),
            Record::Launches { operation, at, exact, count, work } => {
                let Some(&(operation, _)) = self.operation_ids.get(&operation) else {
                    return Limit::ProbeOperations.refuse(1);
                };
                self.framing.operations[operation as usize].update(|stats| {
                    (stats.launches, stats.work) =
                        (stats.launches.saturating_add(count), stats.work.saturating_add(work));
                });
                let count = u32::try_from(count).unwrap_or(u32::MAX);
                self.note(
                    at,
                    ActivityKind::Launches { operation, exact: exact && count > 0, count, work: work as f32 },
                );
            }
            Record::Timing { operation, enqueued_at, wait, duration, device_start, weight, .. } => {
                let Some(&(operation, device)) = self.operation_ids.get(&operation) else {
                    return Limit::ProbeOperations.refuse(1);
                };
                let duration = duration.filter(|_| weight > 0);
                self.framing.operations[operation as usize].update(|stats| {
                    wait.inspect(|&wait| stats.wait.observe(seconds(wait), weight.into()));
                    if let Some(running) = duration.map(seconds) {
                        stats.timed += 1;
                        stats.duration.observe(running, weight.into());
                        stats.recent_seconds += running * f64::from(weight);
                    }
                });
                let Some(duration) = duration else { return };
                let is_inside = self.operations()[operation as usize].nesting == Nesting::Inside;
                if let Some(device) = self.devices.get_mut(&device).filter(|_| !is_inside) {
                    let alone = device_start.map_or(duration, |start| device.busy.add(start, duration));
                    context.devices.add_busy(&device.id, seconds(alone) * f64::from(weight));
                }
                let (running, queued) = (seconds(duration) as f32, wait.map_or(0.0, seconds) as f32);
                self.note(enqueued_at, ActivityKind::Timing { operation, weight: weight as f32, running, queued });
            }
            Record::Host { at, waiting, cpu } => self.take_host_time(at, waiting, cpu),
            Record::FrameMark { at } if self.framing.chooser.range.is_none() => self.note(at, ActivityKind::Mark),
            Record::Temperature { device, millicelsius } => {
                if let Some(device) = self.devices.get(&device) {
                    context.devices.set_temperature(&device.id, Celsius(f64::from(millicelsius) / 1e3), context.now);
                }
            }
            Record::Losses { reason, count } => {
                context.totals.add_losses(&self.app, reason, count);
                let own = self.losses.entry(reason).or_default();
                *own = own.saturating_add(count);
            }
            Record::Hello { .. } | Record::FrameMark { .. } => {}
        }
    }

    fn set_method(&mut self, id: u32, method: Method, devices: &mut Devices) {
        let Some(device) = self.devices.get_mut(&id) else { return };
        device.method = method;
        devices.set_api(&device.id, method.api);
        for (index, _) in self.operation_ids.values().filter(|(_, device)| *device == id) {
            self.framing.operations[*index as usize].totals.stats.lock().method = method;
        }
    }

    /// The last range has no other after it, so its frame ends with it.
    pub(super) fn finish(&mut self) {
        self.ranges.ended_at.inspect(|at| self.note(*at, ActivityKind::Mark));
        self.framing.finish();
        // It is kept for minutes, and grows no more.
        self.threads.shrink_to_fit();
        self.framing.frames.shrink_to_fit();
        self.framing.operations.iter_mut().for_each(|operation| operation.usage.shrink_to_fit());
    }

    /// The scheduler counts a quota's pause as a wait for a CPU, once for each thread.
    fn take_waits_for_a_cpu(&mut self, usage: &ThreadUsage, history: &History) {
        let span = Span::new(usage.since, usage.at);
        let (seconds, over) = (usage.run_queue.as_secs_f32(), span.seconds() as f32);
        let is_paused = history.quota_of(&self.app_id()).is_some_and(|quota| quota.seconds_within(span) > 0.0);
        let starved = (seconds >= STARVED * over).then_some(ActivityKind::RunQueue { seconds });
        for kind in
            starved.into_iter().chain(is_paused.then_some(ActivityKind::Paused { seconds: seconds.min(over), over }))
        {
            self.framing.note_aside(Activity { at: usage.since, kind });
        }
    }

    fn take_host_time(&mut self, at: u64, waiting: u64, cpu: u64) {
        // The CPU time was spent between the last record and this wait, and a frame may have begun since.
        let until = at.saturating_sub(waiting);
        let length = until.saturating_sub(self.last_host_record.replace(at).unwrap_or(at));
        let over = if waiting == 0 && length >= LONG_HOST_RECORD { length } else { 0 };
        let submitters = self.submitter_cpu.take().map(|own| seconds(own) as f32);
        if cpu > 0 {
            let used = ActivityKind::Cpu { seconds: seconds(cpu) as f32, submitters, over: seconds(over) as f32 };
            self.note(until - over.max(length / 2), used);
        }
        if waiting > 0 {
            self.note(at, ActivityKind::Wait { seconds: seconds(waiting) as f32 });
        }
    }

    fn note(&mut self, at: u64, kind: ActivityKind) {
        self.framing.note(Activity { at: Time(at), kind });
    }

    pub(super) fn device_ids(&self) -> impl Iterator<Item = &str> {
        self.devices.values().map(|device| &*device.id)
    }

    /// Keeps its totals from expiring.
    pub(super) fn touch(&self, now: Time) {
        *self.app.used_at.lock() = now;
        self.operations().iter().for_each(|operation| operation.totals.stats.lock().used_at = now);
    }

    /// The least `most` that [`Self::bound`] leaves it whole with.
    pub(super) fn size(&self) -> usize {
        let busy = self.operations().iter().map(|operation| operation.usage.len()).filter(|&length| length > SHORT);
        let usage = busy.clone().max().unwrap_or(0) * busy.count();
        self.frames().len().max(usage).max(self.threads.len() * FRAMES_FOR_A_THREAD_SAMPLE)
    }

    /// Keeps at most `age` of its past, in about `most` frames.
    pub(super) fn bound(&mut self, age: Option<Duration>, most: usize) {
        // Records older than the frames that are kept would bring those back.
        if age.is_some_and(|age| self.framing.holds_records_older_than(age)) {
            self.framing.review();
        }
        // By the program's own clock, which may be another machine's.
        let horizon = |newest: Option<Time>| newest.zip(age).map_or(Time(0), |(newest, age)| newest - age);
        let (frames_from, threads_from) =
            (horizon(self.span().map(|span| span.end)), horizon(self.threads.last().map(|last| last.at)));
        let busy = self.operations().iter().filter(|operation| operation.usage.len() > SHORT).count();
        let most_usage = (most / busy.max(1)).max(SHORT);
        let is_full = self.frames().len() > most || self.operations().iter().any(|each| each.usage.len() > most_usage);
        // Hitches stay whole, with what ran in them.
        let outliers = if is_full { Frame::outliers(self.frames()) } else { Vec::new() };
        bound_sparing(&mut self.framing.frames, frames_from, most, &outliers);
        self.framing.earlier.iter_mut().for_each(|(_, frames, _)| bound(frames, frames_from, most));
        // Frames are dropped in batches, and none may outlive its evidence.
        let first_kept = self.frames().first().map_or(frames_from, |first| first.span.start.min(frames_from));
        bound(&mut self.threads, threads_from - frames_from.since(first_kept), most / FRAMES_FOR_A_THREAD_SAMPLE);
        for operation in &mut self.framing.operations {
            bound_sparing(&mut operation.usage, first_kept, most_usage, &outliers);
        }
    }
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}
