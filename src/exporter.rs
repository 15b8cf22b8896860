//! The running exporter: what scrapes show of a live pipeline.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::encoding::DescriptorEncoder;

use crate::explain::{Cause, OngoingSlowdowns, SlowedBy, Subject};
use crate::incidents::Folder;
use crate::metrics::{self, Format};
use crate::model::quantities::THROTTLED;
use crate::model::{AppId, ProgramId, Selector, ThrottleReason, Time};
use crate::periodic::Periodic;
use crate::pipeline::Pipeline;
use crate::ti::capacity::Goal;
use crate::timeline::{Current, Join, Program, SIMULATION, Totals};

/// An analysis is followed by a pause of this many times its length, within these limits.
const PAUSE_FACTOR: u32 = 50;
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Slowdowns {
    seconds_by_app: BTreeMap<AppId, BTreeMap<Cause, f64>>,
    by_program: BTreeMap<ProgramId, SlowedBy>,
}

/// A scrape takes none of the timeline's lock, so no program and no analysis can delay it.
pub struct Exporter {
    pub pipeline: Arc<Pipeline>,
    /// Unset if no probes are wanted.
    pub probe_listening: OnceLock<Arc<AtomicBool>>,
    /// What a TI board is judged against.
    pub ti_goal: OnceLock<Goal>,
    /// Unset if none are kept.
    pub incidents: OnceLock<Arc<Folder>>,
    ready: AtomicBool,
    totals: Arc<Totals>,
    slowdowns: Arc<Mutex<Slowdowns>>,
    _analysis: Periodic,
}

impl Exporter {
    /// `pipeline` is a live one.
    pub fn start(pipeline: Pipeline) -> std::io::Result<Arc<Self>> {
        let (pipeline, slowdowns) = (Arc::new(pipeline), Arc::<Mutex<_>>::default());
        let (analysed, results, mut ongoing) = (pipeline.clone(), slowdowns.clone(), BTreeMap::new());
        let mut had_programs = false;
        let _analysis = Periodic::start("analysis", move |last| {
            let began = Time::now();
            let found = if last { Slowdowns::default() } else { analyse(&analysed, &mut ongoing) };
            *results.lock() = found;
            let has_programs = analysed.with_timeline(|timeline| !timeline.programs().is_empty());
            if std::mem::replace(&mut had_programs, has_programs) || has_programs {
                crate::allocator::give_back_free_pages();
            }
            (Time::now().since(began) * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
        })?;
        let totals = pipeline.with_timeline(|timeline| timeline.totals().clone());
        Ok(Arc::new(Self {
            pipeline,
            probe_listening: OnceLock::new(),
            ti_goal: OnceLock::new(),
            incidents: OnceLock::new(),
            ready: false.into(),
            totals,
            slowdowns,
            _analysis,
        }))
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
            let hardware = exporter.pipeline.with_current(|current| {
                metrics::hardware::write(current, Time::now(), encoder)?;
                Ok((possible_throttles(current), current.sources().any(|source| &*source.name == SIMULATION)))
            });
            let (throttles, simulated) = hardware.transpose()?.unwrap_or_default();
            metrics::workload::write(&exporter.totals, &throttles, encoder)?;
            metrics::workload::write_slowdowns(&exporter.slowdowns.lock().seconds_by_app, encoder)?;
            metrics::listening::write(exporter.probe_listening.get().map(|is| is.load(Ordering::Relaxed)), encoder)?;
            metrics::limits::write(encoder)?;
            metrics::demo::write(simulated, encoder)?;
            extra(encoder)
        })
    }

    /// The recent past of the worst process of those `chosen`. `None` if it names some and there is none.
    pub fn subject(&self, chosen: &Selector) -> Option<Subject> {
        let slowed_by = self.slowdowns.lock().by_program.clone();
        self.pipeline.subject_of_worst(chosen, &slowed_by)
    }

    /// Slow. It visits each app that is `chosen`, by its worst process, and holds a copy of one at a time.
    pub fn map_subjects<T>(&self, chosen: &Selector, visit: impl Fn(&Subject) -> Option<T>) -> Vec<T> {
        let (apps, slowed_by) = (self.apps(), self.slowdowns.lock().by_program.clone());
        let each = apps.iter().filter(|app| chosen.matches(&app.name, &app.owner));
        self.pipeline.map_subjects(each.map(|app| Selector::only(app, &apps)), &slowed_by, visit)
    }

    /// The apps that have a recent past.
    pub fn apps(&self) -> Vec<AppId> {
        let apps = self
            .pipeline
            .with_timeline(|timeline| BTreeSet::from_iter(timeline.programs().values().map(Program::app_id)));
        apps.into_iter().collect()
    }
}

fn possible_throttles(current: &Current) -> Vec<ThrottleReason> {
    let is_reported = |reason: &ThrottleReason| {
        let mut states = current.values(&THROTTLED.definition, Time::now());
        states.any(|(key, _)| key.labels_as(&THROTTLED).is_some_and(|[_, own]| own == reason.name()))
    };
    ThrottleReason::ALL.into_iter().filter(is_reported).collect()
}

/// Works on copies, one program at a time, so that sampling and receiving go on meanwhile.
fn analyse(pipeline: &Pipeline, ongoing: &mut BTreeMap<ProgramId, OngoingSlowdowns>) -> Slowdowns {
    let (ids, history) = pipeline.with_timeline(|timeline| {
        // One that has ended gets a last look, for its last hitches.
        let is_due = |(id, each): &(&ProgramId, &Program)| {
            !each.frames().is_empty() && !ongoing.get(id).is_some_and(OngoingSlowdowns::is_finished)
        };
        let ids: BTreeSet<ProgramId> = timeline.programs().iter().filter(is_due).map(|(&id, _)| id).collect();
        ongoing.retain(|id, _| timeline.programs().contains_key(id));
        let history = if ids.is_empty() { Default::default() } else { timeline.history().clone() };
        (ids, history)
    });
    let join = Join::new(&history);
    let mut found = Slowdowns::default();
    for id in ids {
        let Some(program) = pipeline.program(id) else { continue };
        let slowdowns = ongoing.entry(id).or_default();
        if program.ended.is_some() {
            slowdowns.finish(&join, &program);
            continue;
        }
        slowdowns.update(&join, &program);
        found.by_program.insert(id, slowdowns.slowed_by());
        // An app of several processes shows its worst.
        let (own, worst) = (slowdowns.seconds_by_cause(), found.seconds_by_app.entry(program.app.id()).or_default());
        if own.values().sum::<f64>() >= worst.values().sum() {
            *worst = own;
        }
    }
    found
}
