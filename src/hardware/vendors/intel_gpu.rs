//! Intel GPUs, under i915 or xe. Neither has a load file: busy time comes from the `fdinfo` collector.

use std::collections::BTreeSet;
use std::time::Duration;

use super::drm::Card;
use crate::hardware::{
    Attribute, Clock, ClockState, Counter, Driver, Host, Node, SleepGuard, SleepState, Source, Sources, Stopwatch,
    ThrottleState, Throttles, sources,
};
use crate::model::ThrottleReason::{Cap, Power, Thermal};
use crate::model::quantities::{DEVICE_AWAKE, DEVICE_ENERGY, DEVICE_POWER, DEVICE_POWER_LIMIT};
use crate::model::units::{Hertz, Joules, Present, Seconds, Watts};
use crate::model::{Readings, Signal, ThrottleReason, Time};

pub static DRIVER: Driver = Driver::new("intel_gpu", "Intel GPUs: clocks, power and throttle reasons", discover);

const SLOW_PERIOD: Duration = Duration::from_secs(1);
/// Reads alone keep a GPU out of deep idle for less than this share of the time.
const IDLE: f64 = 0.1;
/// Tried by name; newer devices have more, which are found by listing.
const REASONS: [&str; 8] = ["pl1", "pl2", "pl4", "vr_tdc", "thermal", "prochot", "ratl", "vr_thermalert"];

fn discover(host: &Host) -> Sources {
    sources(Card::gpus(host).iter().filter(|card| matches!(&*card.driver, "i915" | "xe")).map(IntelGpu::new))
}

fn reason_named(name: &str) -> ThrottleReason {
    if ["thermal", "prochot", "ratl"].iter().any(|word| name.contains(word)) { Thermal } else { Power }
}

/// Where a driver keeps the files of one GT: a group of engines on one clock.
struct GtFiles {
    actual: &'static str,
    limit: &'static str,
    limit_period: Duration,
    max: &'static str,
    idle: &'static str,
    throttle_folder: &'static str,
    throttle_status: &'static str,
    reason_prefix: &'static str,
}

const I915: GtFiles = GtFiles {
    actual: "rps_act_freq_mhz",
    limit: "rps_max_freq_mhz",
    limit_period: Duration::ZERO,
    max: "rps_RP0_freq_mhz",
    idle: "rc6_residency_ms",
    throttle_folder: "",
    throttle_status: "throttle_reason_status",
    reason_prefix: "throttle_reason_",
};
const OLD_I915: GtFiles = GtFiles {
    actual: "gt_act_freq_mhz",
    limit: "gt_max_freq_mhz",
    max: "gt_RP0_freq_mhz",
    idle: "power/rc6_residency_ms",
    ..I915
};
const XE: GtFiles = GtFiles {
    actual: "freq0/act_freq",
    limit: "freq0/max_freq",
    // Each read is a query to the GPU's firmware.
    limit_period: SLOW_PERIOD,
    max: "freq0/rp0_freq",
    idle: "gtidle/idle_residency_ms",
    throttle_folder: "freq0/throttle",
    throttle_status: "status",
    reason_prefix: "reason_",
};

fn find_gts(card: &Card) -> (Vec<(u32, Node)>, &'static GtFiles) {
    if card.driver == "xe" {
        let tiles = card.device.numbered("tile", "gt0/freq0/act_freq");
        return (tiles.iter().flat_map(|(_, tile)| tile.numbered("gt", XE.actual)).collect(), &XE);
    }
    let gts = card.node.join("gt").numbered("gt", I915.actual);
    if gts.is_empty() { (vec![(0, card.node.clone())], &OLD_I915) } else { (gts, &I915) }
}

struct Gt {
    clock: Clock,
    actual: Attribute,
    limit: Attribute,
    max: Attribute,
    status: Attribute,
    reasons: Vec<(ThrottleReason, Attribute)>,
}

impl Gt {
    fn new(device: &str, number: u32, folder: &Node, layout: &GtFiles) -> Self {
        let throttle = folder.join(layout.throttle_folder);
        let children = throttle.children();
        let listed = children.iter().filter_map(|child| child.name().strip_prefix(layout.reason_prefix));
        let names: BTreeSet<_> = listed.filter(|name| *name != "status").chain(REASONS).collect();
        let reason =
            |name| Some((reason_named(name), throttle.open(format!("{}{name}", layout.reason_prefix)).found()?));
        Self {
            clock: Clock::new(device, &if number == 0 { "core".to_owned() } else { format!("gt{number}") }),
            actual: folder.open(layout.actual),
            limit: folder.open(layout.limit).every(layout.limit_period),
            max: folder.open(layout.max).every(SLOW_PERIOD),
            status: throttle.open(layout.throttle_status),
            reasons: names.into_iter().filter_map(reason).collect(),
        }
    }

    /// Adds the reasons in force to `active`. Gives whether it is running, and whether it could tell the reasons.
    fn sample(&mut self, out: &mut Readings, mostly_idle: bool, active: &mut Vec<ThrottleReason>) -> (bool, bool) {
        let [now, limit, max] =
            [&mut self.actual, &mut self.limit, &mut self.max].map(|file| file.scaled(1e6).map(Hertz));
        let state = ClockState { now, limit, max };
        self.clock.put(out, state);
        // The flags are the package's: they stay set for the CPU's sake while the GPU rests.
        if mostly_idle || now == Some(Hertz(0.0)) {
            return (false, self.status.exists() || state.is_limited().is_some());
        }
        let (status, before) = (self.status.flag(), active.len());
        if status != Some(false) {
            active.extend(self.reasons.iter_mut().filter_map(|(reason, file)| file.flag()?.then_some(*reason)));
        }
        if active.len() == before && (status == Some(true) || state.is_held_back() == Some(true)) {
            active.push(Cap);
        }
        (now.is_some(), status.is_some() || state.is_held_back().is_some())
    }
}

/// Time out of deep idle.
struct AwakeTime {
    signal: Signal<Seconds>,
    idle_time: Attribute,
    idle_total: Counter,
    stopwatch: Stopwatch,
    /// Idle time that the driver's whole milliseconds put into one sample too many.
    carried: f64,
}

impl AwakeTime {
    /// Also gives the share of the time since the last sample.
    fn sample(&mut self, out: &mut Readings, now: Time) -> Option<f64> {
        let idle = self.idle_total.increase(self.idle_time.number())? as f64 / 1e3;
        let elapsed = self.stopwatch.lap(now);
        let awake = elapsed - idle - self.carried;
        self.carried = (-awake).clamp(0.0, elapsed);
        out.put(&self.signal, Seconds(awake.max(0.0)));
        (elapsed > 0.0).then(|| awake / elapsed)
    }

    fn pause(&mut self, out: &mut Readings) {
        (self.idle_total, self.stopwatch) = (Counter::wrapping_at(1 << 32), Stopwatch::default());
        out.put(&self.signal, self.idle_time.exists().then_some(Seconds(0.0)));
    }
}

/// Discrete cards count their energy.
struct EnergyCounter {
    energy: (Signal<Joules>, Attribute),
    total: Counter,
    stopwatch: Stopwatch,
    power: Signal<Watts>,
    limit: (Signal<Watts>, Attribute),
}

impl EnergyCounter {
    fn sample(&mut self, out: &mut Readings, now: Time) {
        out.put(&self.limit.0, self.limit.1.scaled(1e-6).filter(|watts| *watts > 0.0).map(Watts));
        let Some(microjoules) = self.total.increase(self.energy.1.number()) else { return };
        let (joules, elapsed) = (microjoules as f64 / 1e6, self.stopwatch.lap(now));
        out.put(&self.energy.0, Joules(joules));
        out.put(&self.power, (elapsed > 0.0).then(|| Watts(joules / elapsed)));
    }
}

struct IntelGpu {
    info: Signal<Present>,
    sleep: SleepGuard,
    gts: Vec<Gt>,
    awake: AwakeTime,
    meter: EnergyCounter,
    throttles: Throttles,
}

impl IntelGpu {
    fn new(card: &Card) -> Self {
        let (id, chip, (folders, layout)) = (&card.id, card.hwmon(), find_gts(card));
        let gts: Vec<_> = folders.iter().map(|(number, folder)| Gt::new(id, *number, folder, layout)).collect();
        // The idle counter stands still where deep idle is switched off.
        let first = folders.first().filter(|(_, folder)| folder.number("rc6_enable") != Some(0));
        let states_reasons = gts.iter().any(|gt| !gt.reasons.is_empty());
        // The first channel is the card's, the second the package's.
        let channel = |name: &str, suffix: &str| {
            chip.open(format!("{name}1_{suffix}")).or_else(|| chip.open(format!("{name}2_{suffix}")))
        };
        Self {
            info: card.info("gpu", "Intel", None),
            sleep: SleepGuard::new(&card.device),
            gts,
            awake: AwakeTime {
                signal: DEVICE_AWAKE.of([id]),
                idle_time: first.map(|(_, folder)| folder.open(layout.idle)).unwrap_or_default(),
                idle_total: Counter::wrapping_at(1 << 32),
                stopwatch: Stopwatch::default(),
                carried: 0.0,
            },
            meter: EnergyCounter {
                energy: (DEVICE_ENERGY.of([id]), channel("energy", "input")),
                total: Counter::default(),
                stopwatch: Stopwatch::default(),
                power: DEVICE_POWER.of([id]),
                limit: (DEVICE_POWER_LIMIT.of([id]), channel("power", "max").every(SLOW_PERIOD)),
            },
            throttles: Throttles::new(id, if states_reasons { &[Thermal, Power, Cap] } else { &[Cap] }),
        }
    }
}

impl Source for IntelGpu {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        if self.sleep.put(out, now) != SleepState::Awake {
            self.awake.pause(out);
            self.throttles.put(out, ThrottleState::Unthrottled);
            return Ok(());
        }
        let (mut active, mut known, mut running) = (Vec::new(), false, false);
        // Only the first GT's idle time is read.
        let first_is_idle = self.awake.sample(out, now).is_some_and(|share| share <= IDLE);
        for (index, gt) in self.gts.iter_mut().enumerate() {
            let (runs, tells) = gt.sample(out, first_is_idle && index == 0, &mut active);
            known |= tells;
            running |= runs;
        }
        self.throttles.put_each(out, |reason| known.then(|| active.contains(&reason)));
        self.meter.sample(out, now);
        if running && !first_is_idle {
            self.sleep.note_busy(now);
        }
        Ok(())
    }
}
