//! Running totals by app, which outlive the app's processes. A scrape reads these and never waits for the timeline.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use accel_protocol::{LossReason, OperationKind};
use parking_lot::Mutex;

use super::histogram::{COMMAND_BOUNDS, FRAME_BOUNDS};
use super::{Frame, Histogram, Phase};
use crate::limits::Limit;
use crate::model::{ThrottleReason, Time};

/// The label value of whatever is past a limit.
pub const OVERFLOW: &str = "(other)";
/// How long totals stay after their last program, so that a restart carries on from them.
pub const EXPIRY: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
pub struct SeriesLimits {
    pub apps: usize,
    pub per_app: usize,
    pub in_all: usize,
    /// An app gets this many even when others have used up `in_all`.
    pub reserved_per_app: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperationName {
    pub device: Arc<str>,
    pub kind: OperationKind,
}

impl OperationName {
    /// The kernel's name, or the direction of transfer.
    pub fn label(&self) -> &str {
        match &self.kind {
            OperationKind::Kernel(name) => name,
            OperationKind::Transfer(direction) => direction.name(),
        }
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.kind, OperationKind::Kernel(_))
    }
}

/// One app's use of one kernel, or one direction of transfer, on one device.
#[derive(Debug)]
pub struct OperationTotals {
    pub name: OperationName,
    pub stats: Mutex<Stats>,
}

#[derive(Clone, Debug)]
pub struct Stats {
    pub launches: u64,
    pub timed: u64,
    /// Work items or bytes.
    pub work: u64,
    pub duration: Histogram,
    pub wait: Histogram,
    /// Time outside waits from one launch to the next, in a process that has ended.
    pub host: Histogram,
    pub(super) used_at: Time,
}

#[derive(Debug)]
pub struct App {
    pub name: Arc<str>,
    /// In the order of their first use.
    series: Mutex<Vec<Arc<OperationTotals>>>,
    pub frames: Mutex<Option<FrameTotals>>,
    pub losses: Mutex<BTreeMap<LossReason, u64>>,
    pub(super) used_at: Mutex<Time>,
}

/// By the throttle that was in force.
pub type Durations = BTreeMap<Option<ThrottleReason>, Histogram>;

#[derive(Clone, Debug)]
pub struct FrameTotals {
    pub durations: Durations,
    pub work: Durations,
    pub phase_seconds: [f64; Phase::ALL.len()],
    /// By the name of their largest cause, which the analysis finds.
    pub hitches: BTreeMap<&'static str, u64>,
}

impl App {
    pub fn series(&self) -> Vec<Arc<OperationTotals>> {
        self.series.lock().clone()
    }

    pub(super) fn add_frame(&self, frame: &Frame, throttle: Option<ThrottleReason>) {
        let mut totals = self.frames.lock();
        let totals = totals.get_or_insert_with(|| {
            let labels = ThrottleReason::ALL.into_iter().map(Some).chain([None]);
            let durations: Durations = labels.map(|label| (label, Histogram::new(FRAME_BOUNDS))).collect();
            FrameTotals {
                work: durations.clone(),
                durations,
                hitches: BTreeMap::new(),
                phase_seconds: Default::default(),
            }
        });
        for (histograms, seconds) in [(&mut totals.durations, frame.duration()), (&mut totals.work, frame.work())] {
            histograms.entry(throttle).and_modify(|histogram| histogram.observe(seconds, frame.count.into()));
        }
        for (total, seconds) in totals.phase_seconds.iter_mut().zip(frame.phases().unwrap_or_default()) {
            *total += seconds * f64::from(frame.count);
        }
    }
}

#[derive(Debug)]
pub struct Totals {
    limits: SeriesLimits,
    apps: Mutex<BTreeMap<Arc<str>, Arc<App>>>,
    counts: Mutex<Counts>,
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub programs: usize,
    pub losses: BTreeMap<LossReason, u64>,
    series: usize,
}

impl Totals {
    pub(super) fn new(limits: SeriesLimits) -> Self {
        let losses = LossReason::ALL.into_iter().map(|reason| (reason, 0)).collect();
        Self { limits, apps: Mutex::default(), counts: Mutex::new(Counts { losses, ..Counts::default() }) }
    }

    pub fn apps(&self) -> Vec<Arc<App>> {
        self.apps.lock().values().cloned().collect()
    }

    pub fn counts(&self) -> Counts {
        self.counts.lock().clone()
    }

    pub(super) fn set_programs(&self, programs: usize) {
        self.counts.lock().programs = programs;
    }

    pub(super) fn add_losses(&self, app: &App, reason: LossReason, count: u64) {
        let add = |total: &mut u64| *total = total.saturating_add(count);
        add(self.counts.lock().losses.entry(reason).or_default());
        add(app.losses.lock().entry(reason).or_default());
    }

    pub(super) fn app(&self, mut name: &str, now: Time) -> Arc<App> {
        let mut apps = self.apps.lock();
        if !apps.contains_key(name) && apps.len() >= self.limits.apps {
            // An app that no program holds any more makes way.
            let gone = apps.values().filter(|app| Arc::strong_count(app) == 1).min_by_key(|app| *app.used_at.lock());
            match gone.cloned() {
                Some(gone) => {
                    self.counts.lock().series -= gone.series.lock().len();
                    apps.remove(&gone.name);
                }
                None => {
                    Limit::Apps.refuse(1);
                    name = OVERFLOW;
                }
            }
        }
        let name = Arc::<str>::from(name);
        let new = || App {
            name: name.clone(),
            series: Mutex::default(),
            frames: Mutex::default(),
            losses: Mutex::default(),
            used_at: now.into(),
        };
        apps.entry(name.clone()).or_insert_with(|| new().into()).clone()
    }

    pub(super) fn series(&self, app: &App, mut name: OperationName, now: Time) -> Arc<OperationTotals> {
        let mut counts = self.counts.lock();
        let mut all = app.series.lock();
        let find = |all: &[Arc<OperationTotals>], name: &OperationName| {
            all.iter().find(|series| series.name == *name).cloned()
        };
        if let Some(series) = find(&all, &name) {
            return series;
        }
        let full = counts.series >= self.limits.in_all && all.len() >= self.limits.reserved_per_app;
        if full || all.len() >= self.limits.per_app {
            (if full { Limit::TotalSeries } else { Limit::AppSeries }).refuse(1);
            name.device = OVERFLOW.into();
            if let OperationKind::Kernel(kernel) = &mut name.kind {
                *kernel = OVERFLOW.into();
            }
        }
        find(&all, &name).unwrap_or_else(|| {
            let [duration, wait, host] = [(); 3].map(|()| Histogram::new(COMMAND_BOUNDS));
            let stats = Stats { launches: 0, timed: 0, work: 0, duration, wait, host, used_at: now };
            let series = Arc::new(OperationTotals { name, stats: stats.into() });
            all.push(series.clone());
            counts.series += 1;
            series
        })
    }

    /// Drops what no running program has had for a while.
    pub(super) fn expire(&self, now: Time) {
        let mut apps = self.apps.lock();
        apps.retain(|_, app| now.since(*app.used_at.lock()) < EXPIRY);
        let remaining = apps.values().map(|app| {
            let mut series = app.series.lock();
            series.retain(|series| now.since(series.stats.lock().used_at) < EXPIRY);
            series.len()
        });
        let remaining = remaining.sum();
        self.counts.lock().series = remaining;
    }
}
