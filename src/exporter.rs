//! The running exporter: inputs go in, scrapes and reports come out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::encoding::DescriptorEncoder;

use crate::explain::{Cause, OngoingSlowdowns, Subject};
use crate::metrics::{self, Format};
use crate::model::quantities::THROTTLED;
use crate::model::{Event, EventSink, Input, ProgramId, Sample, ThrottleReason, Time};
use crate::timeline::{Current, Join, SIMULATION, Timeline, Totals};

const TICK: Duration = Duration::from_millis(500);
const ANALYSIS_PERIOD: Duration = Duration::from_secs(2);
/// An analysis is followed by a pause of this many times its length.
const ANALYSIS_PAUSE_FACTOR: u32 = 50;

/// A scrape takes none of the timeline's lock, so no program and no analysis can delay it.
pub struct Exporter {
    ready: AtomicBool,
    simulated: AtomicBool,
    current: Mutex<Current>,
    timeline: Mutex<Timeline>,
    totals: Arc<Totals>,
    slowdowns: Mutex<BTreeMap<Arc<str>, BTreeMap<Cause, f64>>>,
}

impl Exporter {
    /// Its thread ends when it is dropped.
    pub fn start(frame_kernel: Option<String>) -> std::io::Result<Arc<Self>> {
        let timeline = Timeline::live(frame_kernel);
        let exporter = Arc::new(Self {
            ready: AtomicBool::new(false),
            simulated: AtomicBool::new(false),
            current: Mutex::default(),
            totals: timeline.totals().clone(),
            timeline: timeline.into(),
            slowdowns: Mutex::default(),
        });
        let weak = Arc::downgrade(&exporter);
        std::thread::Builder::new().name("frames".into()).spawn(move || {
            let (mut standings, mut analysis_due) = (BTreeMap::new(), Time(0));
            while let Some(exporter) = weak.upgrade() {
                let now = Time::now();
                exporter.advance(now);
                if now >= analysis_due {
                    exporter.analyse(&mut standings);
                    analysis_due =
                        now + ANALYSIS_PERIOD.max(Time::now().since(now) * ANALYSIS_PAUSE_FACTOR).min(20 * TICK);
                }
                drop(exporter);
                std::thread::sleep(TICK);
            }
        })?;
        Ok(exporter)
    }

    pub fn take_sample(&self, sample: &Sample) {
        self.simulated.fetch_or(&*sample.source == SIMULATION, Ordering::Relaxed);
        self.current.lock().apply(sample);
        self.timeline.lock().add_sample(sample);
    }

    pub fn take_events(&self, program: ProgramId, events: &[Event]) {
        self.timeline.lock().add_events(program, events);
    }

    pub fn take(&self, input: &Input) {
        match input {
            Input::Hardware(sample) => self.take_sample(sample),
            Input::Program(program, events) => self.take_events(*program, events),
        }
    }

    pub fn sample_sink(self: &Arc<Self>) -> impl Fn(&Sample) + Send + Sync + use<> {
        let exporter = self.clone();
        move |sample| exporter.take_sample(sample)
    }

    pub fn event_sink(self: &Arc<Self>) -> EventSink {
        let exporter = self.clone();
        Arc::new(move |program, events| exporter.take_events(program, events))
    }

    /// Says that every source has had its first go.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Release);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// `extra` writes the caller's own families.
    pub fn scrape(
        self: &Arc<Self>,
        format: Format,
        extra: impl Fn(&mut DescriptorEncoder) -> fmt::Result + Send + Sync + 'static,
    ) -> anyhow::Result<Vec<u8>> {
        let exporter = self.clone();
        metrics::encode(format, move |encoder| {
            metrics::hardware::write(&exporter.current.lock(), Time::now(), encoder)?;
            metrics::workload::write(&exporter.totals, &exporter.possible_throttles(), encoder)?;
            metrics::workload::write_slowdowns(&exporter.slowdowns.lock(), encoder)?;
            metrics::limits::write(encoder)?;
            metrics::demo::write(exporter.simulated.load(Ordering::Relaxed), encoder)?;
            extra(encoder)
        })
    }

    /// The recent past of `app`, or of the app with most to show. `None` if `app` is not known.
    pub fn subject(&self, app: Option<&str>) -> Option<Subject> {
        Subject::of_app(&self.timeline.lock(), app)
    }

    /// The apps that have a recent past.
    pub fn apps(&self) -> BTreeSet<Arc<str>> {
        self.timeline.lock().programs().values().map(|program| program.app.name.clone()).collect()
    }

    fn possible_throttles(&self) -> Vec<ThrottleReason> {
        let current = self.current.lock();
        let is_reported = |reason: &ThrottleReason| {
            let mut states = current.values(&THROTTLED.definition, Time::now());
            states.any(|(key, _)| key.labels_as(&THROTTLED).is_some_and(|[_, own]| own == reason.name()))
        };
        ThrottleReason::ALL.into_iter().filter(is_reported).collect()
    }

    fn advance(&self, now: Time) {
        let mut timeline = self.timeline.lock();
        timeline.advance(now);
        let sample = timeline.device_sample(now);
        drop(timeline);
        sample.inspect(|sample| self.take_sample(sample));
    }

    /// Works on copies, one program at a time, so that sampling and receiving go on meanwhile.
    fn analyse(&self, standings: &mut BTreeMap<ProgramId, OngoingSlowdowns>) {
        let timeline = self.timeline.lock();
        let running =
            timeline.programs().iter().filter(|(_, program)| program.ended.is_none() && !program.frames().is_empty());
        let ids: BTreeSet<ProgramId> = running.map(|(&id, _)| id).collect();
        let history = if ids.is_empty() { Default::default() } else { timeline.history().clone() };
        drop(timeline);
        standings.retain(|id, _| ids.contains(id));
        let join = Join::new(&history);
        let mut by_app = BTreeMap::<Arc<str>, BTreeMap<Cause, f64>>::new();
        for id in ids {
            let Some(program) = self.timeline.lock().programs().get(&id).cloned() else { continue };
            let standing = standings.entry(id).or_default();
            standing.update(&join, &program);
            // An app of several processes shows its worst.
            let (own, worst) = (standing.seconds_by_cause(), by_app.entry(program.app.name.clone()).or_default());
            if own.values().sum::<f64>() >= worst.values().sum() {
                *worst = own;
            }
        }
        *self.slowdowns.lock() = by_app;
    }
}
