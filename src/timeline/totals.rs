//! Running totals by app, which outlive the app's processes. A scrape reads these and never waits for the timeline.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use accel_protocol::LossReason;
use parking_lot::Mutex;

use super::exported::Exported;
use super::histogram::FRAME_BOUNDS;
use super::operation::{OVERFLOW, OperationName, OperationTotals};
use super::{Frame, Histogram, Phase};
use crate::limits::Limit;
use crate::model::{AppId, Owner, ThrottleReason, Time};

/// How long totals stay after their last program, so that a restart carries on from them.
pub const EXPIRY: Duration = Duration::from_secs(600);
/// Where places are short, those of a pod or a job that has ended go once a scrape has surely seen them.
const EXPIRY_IF_SHORT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct SeriesLimits {
    pub apps: usize,
    pub per_app: usize,
    pub in_all: usize,
    /// An app gets this many even when others have used up `in_all`.
    pub reserved_per_app: usize,
    /// Operations with no series are still told apart up to these, for reports and in case they grow costly.
    pub kept_per_app: usize,
    pub kept_in_all: usize,
}

#[derive(Debug)]
pub struct App {
    pub name: Arc<str>,
    pub owner: Owner,
    /// In the order of their first use.
    series: Mutex<Vec<Arc<OperationTotals>>>,
    exported: Mutex<Exported>,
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
    pub fn id(&self) -> AppId {
        AppId { name: self.name.clone(), owner: self.owner.clone() }
    }

    pub fn series(&self) -> Vec<Arc<OperationTotals>> {
        self.series.lock().clone()
    }

    /// What a scrape shows of them.
    pub fn exported(&self) -> Vec<Arc<OperationTotals>> {
        self.exported.lock().series()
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
    apps: Mutex<BTreeMap<AppId, Arc<App>>>,
    counts: Mutex<Counts>,
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub programs: usize,
    pub losses: BTreeMap<LossReason, u64>,
    series: usize,
    kept: usize,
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

    pub(super) fn has_room_for(&self, id: &AppId) -> bool {
        let apps = self.apps.lock();
        apps.len() < self.limits.apps || apps.contains_key(id) || apps.values().any(|app| Arc::strong_count(app) == 1)
    }

    pub(super) fn app(&self, mut id: AppId, now: Time) -> Arc<App> {
        let mut apps = self.apps.lock();
        if !apps.contains_key(&id) && apps.len() >= self.limits.apps {
            // An app that no program holds any more makes way.
            let gone = apps.values().filter(|app| Arc::strong_count(app) == 1).min_by_key(|app| *app.used_at.lock());
            match gone.cloned() {
                Some(gone) => {
                    self.counts.lock().series -= gone.exported.lock().places();
                    apps.remove(&gone.id());
                }
                None => {
                    Limit::Apps.refuse(1);
                    id = OVERFLOW.into();
                }
            }
        }
        let new = || App {
            name: id.name.clone(),
            owner: id.owner.clone(),
            series: Mutex::default(),
            exported: Mutex::default(),
            frames: Mutex::default(),
            losses: Mutex::default(),
            used_at: now.into(),
        };
        apps.entry(id.clone()).or_insert_with(|| new().into()).clone()
    }

    pub(super) fn series(&self, app: &App, name: OperationName, now: Time) -> Arc<OperationTotals> {
        let mut counts = self.counts.lock();
        let (mut all, mut exported) = (app.series.lock(), app.exported.lock());
        let find = |name: &OperationName| all.iter().find(|series| series.name == *name).cloned();
        if let Some(series) = find(&name) {
            return series;
        }
        let has_place = self.free_places(counts.series, exported.places()) > 0;
        if !has_place {
            (if exported.places() < self.limits.per_app { Limit::TotalSeries } else { Limit::AppSeries }).refuse(1);
        }
        let is_kept = has_place || (all.len() < self.limits.kept_per_app && counts.kept < self.limits.kept_in_all);
        let name = if is_kept { name } else { name.overflowed() };
        find(&name).unwrap_or_else(|| {
            let series = OperationTotals::new(name, now);
            all.push(series.clone());
            exported.add(series.clone(), has_place, now);
            (counts.series, counts.kept) = (counts.series + usize::from(has_place), counts.kept + 1);
            series
        })
    }

    /// For an app that has `own` of the places that are `taken`.
    fn free_places(&self, taken: usize, own: usize) -> usize {
        let SeriesLimits { per_app, in_all, reserved_per_app, .. } = self.limits;
        in_all.saturating_sub(taken).max(reserved_per_app.saturating_sub(own)).min(per_app.saturating_sub(own))
    }

    /// Drops what no running program has had for a while, and gives the places to the costliest of the rest.
    pub(super) fn renew(&self, now: Time) {
        // A redeploy renames every pod, and the new ones need the places of the old.
        let is_short = self.counts.lock().series >= self.limits.in_all;
        let expiry = |app: &App| if is_short && app.owner.is_known() { EXPIRY_IF_SHORT } else { EXPIRY };
        let mut apps = self.apps.lock();
        apps.retain(|_, app| now.since(*app.used_at.lock()) < expiry(app));
        let is_in_use = |series: &Arc<OperationTotals>| now.since(series.stats.lock().used_at) < EXPIRY;
        let (mut places, mut kept) = (0, 0);
        for app in apps.values() {
            let (mut all, mut exported) = (app.series.lock(), app.exported.lock());
            all.retain(is_in_use);
            exported.retain(is_in_use);
            (places, kept) = (places + exported.places(), kept + all.len());
        }
        for mut exported in apps.values().map(|app| app.exported.lock()) {
            let before = exported.places();
            exported.rank(self.free_places(places, before), now);
            places += exported.places() - before;
        }
        let mut counts = self.counts.lock();
        (counts.series, counts.kept) = (places, kept);
    }
}
