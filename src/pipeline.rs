//! The one wiring of inputs to the timeline and on to the analysis, for the server, `run`, `explain` and the demo.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::explain::{Note, SlowedBy, Subject};
use crate::hardware::{HardwareSettings, Sampler};
use crate::model::quantities::THROTTLED;
use crate::model::{Event, EventSink, Input, Key, ProgramId, Sample, Selector, Time, WallClock};
use crate::periodic::Periodic;
use crate::recording::{Chunk, Excerpt, Header, Reader, Recorder, Ring};
use crate::timeline::{
    ADVANCE_PERIOD, Command, CommandSink, Current, Frame, History, Program, RECENT, Retention, Timeline, WHOLE_RUN,
};
use crate::workload::frame_logs::{FrameLogSettings, FrameLogs};
use crate::workload::{AllowedPeers, ProcessSampler, Receiver, Socket};

pub struct Pipeline {
    /// Only a server's. It has a lock of its own, so that no program and no analysis can delay a scrape.
    current: Option<Mutex<Current>>,
    /// Under one lock, so that the recording has the inputs in the order in which the timeline took them.
    state: Mutex<(Timeline, Option<Recorder>)>,
    /// Only if incidents are kept. It is fed under the lock of `state`, for the same reason.
    ring: OnceLock<Mutex<Ring>>,
    start: Option<WallClock>,
    commands: Option<CommandSink>,
    labels_owners: bool,
    a_program_runs: Arc<AtomicBool>,
}

/// Where live inputs come from.
pub struct LiveInputs {
    pub hardware: HardwareSettings,
    pub probes: Vec<(Vec<Socket>, AllowedPeers)>,
    pub frame_logs: FrameLogSettings,
}

impl Pipeline {
    /// Keeps the recent past, and what a scrape shows.
    pub fn live(frame_kernel: Option<String>) -> Self {
        Self { current: Some(Mutex::default()), ..Self::new(RECENT, frame_kernel) }
    }

    pub fn whole_run(frame_kernel: Option<String>) -> Self {
        Self::new(WHOLE_RUN, frame_kernel)
    }

    fn new(retention: Retention, frame_kernel: Option<String>) -> Self {
        Self {
            current: None,
            state: Mutex::new((Timeline::new(retention, frame_kernel), None)),
            commands: None,
            labels_owners: false,
            a_program_runs: Arc::default(),
            ring: OnceLock::new(),
            start: None,
        }
    }

    /// Dates the run, and records it if asked to.
    pub fn starting(mut self, start: WallClock, recorded: bool) -> Self {
        let (timeline, recorder) = self.state.get_mut();
        *recorder = recorded.then(|| Recorder::new(Header::new(start), timeline.frame_kernel()));
        Self { start: Some(start), ..self }
    }

    /// Whether a scrape tells an app's owners apart. Reports always do.
    pub fn labelling_owners(mut self, labels_owners: bool) -> Self {
        self.state.get_mut().0.totals_by_owner = labels_owners;
        Self { labels_owners, ..self }
    }

    /// Also gives each timed command to `commands`.
    pub fn tracing(self, commands: Option<CommandSink>) -> Self {
        Self { commands, ..self }
    }

    /// A recorded run. `frame_kernel` overrides the one that it was given.
    pub fn replay(file: impl BufRead + Send, frame_kernel: Option<String>) -> anyhow::Result<Subject> {
        Self::replay_for(None, file, frame_kernel, None, None)
    }

    /// With the frames of `app`, if one is named, and cut at the ranges that start with `frame_range`, if that is given.
    pub fn replay_for(
        app: Option<&str>,
        file: impl BufRead + Send,
        frame_kernel: Option<String>,
        frame_range: Option<String>,
        commands: Option<CommandSink>,
    ) -> anyhow::Result<Subject> {
        let mut reader = Reader::open(file)?;
        let header = reader.header.take().inspect(|header| {
            tracing::info!("recorded on {:?} by accel-exporter {:?}", header.host, header.exporter_version);
        });
        let mut pipeline =
            Self::whole_run(frame_kernel.or(reader.frame_kernel.take().filter(|_| frame_range.is_none())))
                .tracing(commands);
        pipeline.state.get_mut().0.frame_range = frame_range;
        let outcome = reader.read(|input| pipeline.add(input))?;
        let (clock, version) = header.map(|header| (header.start, header.exporter_version)).unzip();
        let skipped = version.filter(|_| outcome.skipped > 0);
        let skipped = skipped.map(|exporter_version| Note::EntriesSkipped { count: outcome.skipped, exporter_version });
        let notes = skipped.into_iter().chain((!outcome.whole).then_some(Note::RecordingDamaged)).collect();
        Ok(Subject { clock, notes, ..pipeline.finish_for(app) })
    }

    /// Takes inputs until the result is dropped, which first takes what programs have already sent.
    pub fn collect(self: &Arc<Self>, inputs: LiveInputs) -> anyhow::Result<impl Sized + use<>> {
        let pipeline = self.clone();
        let events: EventSink = Arc::new(move |program, events| pipeline.add_events(program, events));
        let processes = ProcessSampler::start(
            &inputs.hardware.sysfs,
            inputs.hardware.owners.clone(),
            events.clone(),
            self.sample_sink(),
        )?;
        // The hardware comes first, so that a program's devices can be matched to it.
        let hardware = HardwareSettings { a_program_runs: self.a_program_runs.clone(), ..inputs.hardware };
        let sampler = Sampler::start(hardware, self.sample_sink())?;
        let ticker = self.tick()?;
        let receive = |(sockets, peers)| Receiver::start(sockets, peers, processes.clone(), events.clone());
        let receivers = inputs.probes.into_iter().map(receive).collect::<Result<Vec<_>, _>>()?;
        Ok((receivers, FrameLogs::start(&inputs.frame_logs, processes, events)?, sampler, ticker))
    }

    /// Samples what programs show of their devices. That keeps the timeline moving where there is no other sample.
    pub fn tick(self: &Arc<Self>) -> std::io::Result<Periodic> {
        let pipeline = self.clone();
        Periodic::start("devices", move |_| {
            let sample = pipeline.state.lock().0.device_sample(Time::now());
            pipeline.add_sample(&sample);
            let is_idle = pipeline.current.is_some() && !pipeline.a_program_runs.load(Relaxed);
            if is_idle { 2 * ADVANCE_PERIOD } else { ADVANCE_PERIOD }
        })
    }

    pub fn sample_sink(self: &Arc<Self>) -> impl Fn(&Sample) + Send + Sync + use<> {
        let pipeline = self.clone();
        move |sample| pipeline.add_sample(sample)
    }

    pub fn add(&self, input: &Input) {
        match input {
            Input::Hardware(sample) => self.add_sample(sample),
            Input::Program(program, events) => self.add_events(*program, events),
        }
    }

    pub fn add_sample(&self, sample: &Sample) {
        self.with_current(|current| current.apply(self.as_scraped(sample).as_ref().unwrap_or(sample)));
        let (timeline, recorder) = &mut *self.state.lock();
        timeline.add_sample(sample);
        recorder.iter_mut().for_each(|recorder| recorder.add_sample(sample));
        self.ring.get().inspect(|ring| ring.lock().add_sample(sample));
    }

    /// Without the owners that are to be no labels, if it has any. A throttle is one series for its component.
    fn as_scraped(&self, sample: &Sample) -> Option<Sample> {
        let join = |key: &Key, a: f64, b: f64| if key.is(&THROTTLED) { a.max(b) } else { a + b };
        let readings = sample.readings.pooled(|key| !self.labels_owners || key.is(&THROTTLED), join)?;
        Some(Sample { source: sample.source.clone(), readings, ..*sample })
    }

    pub fn add_events(&self, program: ProgramId, events: &[Event]) {
        let (timeline, recorder) = &mut *self.state.lock();
        timeline.add_events(program, events);
        self.a_program_runs.store(timeline.running() > 0, Relaxed);
        if let Some((sink, known)) = self.commands.as_ref().zip(timeline.programs().get(&program)) {
            events.iter().filter_map(|event| Command::of(event, program, known)).for_each(|command| sink(&command));
        }
        recorder.iter_mut().for_each(|recorder| recorder.add_events(program, events));
        self.ring.get().inspect(|ring| ring.lock().add_events(program, events));
    }

    pub fn with_current<T>(&self, visit: impl FnOnce(&mut Current) -> T) -> Option<T> {
        self.current.as_ref().map(|current| visit(&mut current.lock()))
    }

    /// All input waits meanwhile.
    pub fn with_timeline<T>(&self, read: impl FnOnce(&Timeline) -> T) -> T {
        read(&self.state.lock().0)
    }

    /// A copy, with its frames as they have been cut so far.
    pub fn program(&self, id: ProgramId) -> Option<Program> {
        self.with_timeline(|timeline| timeline.programs().get(&id).map(Program::without_records))
    }

    /// For [`Self::excerpt`], of the programs that start from now on.
    pub fn keep_recent_inputs(&self) {
        self.ring.get_or_init(Mutex::default);
    }

    pub fn excerpt(&self, program: ProgramId) -> Option<Excerpt> {
        self.ring.get()?.lock().excerpt(program)
    }

    /// What has been recorded since the last call.
    pub fn take_recording(&self) -> Vec<Chunk> {
        self.state.lock().1.as_mut().map(Recorder::take_chunks).unwrap_or_default()
    }

    /// The recent past of `app`, or of any. `None` if `app` is not known.
    pub fn subject(&self, app: Option<&str>) -> Option<Subject> {
        self.subject_of_worst(&app.map(Selector::named).unwrap_or_default(), &BTreeMap::new())
    }

    /// Of several processes, the running one that has slowed by the largest share, and else the one with the longest frames.
    pub fn subject_of_worst(&self, chosen: &Selector, slowed_by: &BTreeMap<ProgramId, SlowedBy>) -> Option<Subject> {
        self.copy(chosen, slowed_by, &mut None)
    }

    /// As [`Self::subject_of_worst`] for each, one at a time. The hardware's past is copied once for all.
    pub fn map_subjects<T>(
        &self,
        each: impl Iterator<Item = Selector>,
        slowed_by: &BTreeMap<ProgramId, SlowedBy>,
        visit: impl Fn(&Subject) -> Option<T>,
    ) -> Vec<T> {
        let mut history = None;
        let one = |chosen| {
            let subject = self.copy(&chosen, slowed_by, &mut history)?;
            let result = visit(&subject);
            history = Some(subject.history);
            result
        };
        each.filter_map(one).collect()
    }

    /// It takes `history` if that has one.
    fn copy(
        &self,
        chosen: &Selector,
        slowed_by: &BTreeMap<ProgramId, SlowedBy>,
        history: &mut Option<History>,
    ) -> Option<Subject> {
        let subject = self.with_timeline(|timeline| Self::copy_of(timeline, chosen, slowed_by, history))?;
        Some(Subject { program: subject.program.map(Program::reviewed), ..subject })
    }

    fn copy_of(
        timeline: &Timeline,
        chosen: &Selector,
        slowed_by: &BTreeMap<ProgramId, SlowedBy>,
        history: &mut Option<History>,
    ) -> Option<Subject> {
        let named = timeline.programs().iter().filter(|(_, program)| chosen.matches(&program.app.name, &program.owner));
        let rank = |id, program: &Program| {
            let work = Frame::mean(program.frames(), |frame| Some(frame.work()));
            (
                program.span().is_some(),
                program.ended.is_none(),
                program.ended,
                slowed_by.get(id).map_or(0.0, |by| by.share),
                work,
            )
        };
        let ranked = named.map(|(id, program)| (rank(id, program), (id, program)));
        let worst = ranked.reduce(|worst, next| if next.0 > worst.0 { next } else { worst });
        let (id, program) = worst.map(|(_, worst)| worst).unzip();
        (chosen.chooses_all() || program.is_some()).then(|| Subject {
            history: history.take().unwrap_or_else(|| timeline.history().clone()),
            apps: Vec::new(),
            program: program.cloned(),
            frame_kernel: program.and(timeline.frame_kernel()).map(String::from),
            // Read anew, since the monotonic clock stands still while a machine is suspended.
            clock: Some(WallClock::now()),
            notes: Vec::from_iter(id.and_then(|id| slowed_by.get(id)?.old).map(Note::StillSlower)),
        })
    }

    /// The whole run: every process's kernels, and the frames of the process that had them for longest.
    ///
    /// It ends the recording too, whose rest [`Self::take_recording`] then gives. Later inputs reach neither.
    pub fn finish(&self) -> Subject {
        self.finish_for(None)
    }

    /// With the frames of `app`, if one is named.
    pub fn finish_for(&self, app: Option<&str>) -> Subject {
        let (timeline, recorder) = &mut *self.state.lock();
        recorder.iter_mut().for_each(Recorder::finish);
        let mut timeline = std::mem::replace(timeline, Timeline::new(RECENT, None));
        timeline.finish();
        let (apps, frame_kernel) = (timeline.totals().apps(), timeline.frame_kernel().map(String::from));
        let (history, programs) = timeline.into_parts();
        let named = programs.into_values().filter(|program| app.is_none_or(|app| *program.app.name == *app));
        let program = named.filter(|program| program.span().is_some()).max_by_key(|program| {
            let chosen = program.frame_source().is_some_and(|source| !source.is_inferred());
            (chosen, !program.frames().is_empty(), program.span().map(|span| span.end.since(span.start)))
        });
        Subject { history, program, apps, frame_kernel, clock: self.start, notes: Vec::new() }
    }
}
