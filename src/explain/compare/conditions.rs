//! How the hardware differed between two runs.

use std::collections::{BTreeMap, BTreeSet};

use super::Run;
use crate::explain::attribute::Threads;
use crate::explain::{Component, Shift, ThrottleSummary, hardware};
use crate::model::statistics::weighted_mean;
use crate::model::{ThrottleReason, quantities as q};
use crate::timeline::Join;

/// Of a run's time: throttled, sharing a device, or waiting for a CPU. Less cannot move its usual frame.
const LEAST_SHARE: f64 = 0.125;
/// Mean clocks differ by this much with the load alone.
const LEAST_CLOCK_CHANGE: f64 = 0.05;

#[derive(Clone, Debug)]
pub enum HardwareDifference {
    /// The models of the CPUs and devices.
    Machine {
        before: Vec<String>,
        after: Vec<String>,
    },
    Throttle {
        component: Component,
        reason: ThrottleReason,
        share: Shift,
    },
    /// Of the CPUs that it ran on, if there is no `device`.
    Clock {
        device: Option<Component>,
        hertz: Shift,
    },
    /// Another program's share of a device that it used.
    OtherApp {
        app: String,
        share: Shift,
    },
    /// Of the time in which its threads could run, the share spent waiting for a CPU.
    RunQueue(Shift),
}

pub fn differences(before: Run, after: Run) -> Vec<HardwareDifference> {
    let mut found = Vec::new();
    let (old, new) = (Conditions::of(before), Conditions::of(after));
    if old.models != new.models && !old.models.is_empty() && !new.models.is_empty() {
        found.push(HardwareDifference::Machine { before: old.models, after: new.models });
    }
    let mut seen = Vec::new();
    for ThrottleSummary { name, reason, .. } in after.report.throttles.iter().chain(&before.report.throttles) {
        let share_in = |run: Run| {
            let alike = run.report.throttles.iter().filter(|each| (&each.name, &each.reason) == (name, reason));
            alike.map(|each| each.share).fold(0.0, f64::max)
        };
        let share = Shift { before: share_in(before), after: share_in(after) };
        if share.rise().abs() >= LEAST_SHARE && !seen.contains(&(name, reason)) {
            seen.push((name, reason));
            found.push(HardwareDifference::Throttle { component: name.clone(), reason: *reason, share });
        }
    }
    for (device, after) in new.clocks {
        let hertz = old.clocks.iter().find(|(own, _)| *own == device).map(|&(_, before)| Shift { before, after });
        let moved = hertz.filter(|hertz| (hertz.factor() - 1.0).abs() >= LEAST_CLOCK_CHANGE);
        found.extend(moved.map(|hertz| HardwareDifference::Clock { device, hertz }));
    }
    for app in BTreeSet::from_iter(old.others.keys().chain(new.others.keys())) {
        let [before, after] = [&old.others, &new.others].map(|others| others.get(app).copied());
        // One that is in both runs may be this program under another name, unless its own is listed too.
        let is_a_rival = before.is_none() || after.is_none() || new.is_listed;
        let share = Shift { before: before.unwrap_or(0.0), after: after.unwrap_or(0.0) };
        if is_a_rival && share.rise().abs() >= LEAST_SHARE {
            found.push(HardwareDifference::OtherApp { app: app.clone(), share });
        }
    }
    let queued = old.queued.zip(new.queued).map(|(before, after)| Shift { before, after });
    found.extend(queued.filter(|share| share.rise().abs() >= LEAST_SHARE).map(HardwareDifference::RunQueue));
    found
}

struct Conditions {
    models: Vec<String>,
    clocks: Vec<(Option<Component>, f64)>,
    /// Other apps' shares of its devices, and whether the driver lists its own.
    others: BTreeMap<String, f64>,
    is_listed: bool,
    queued: Option<f64>,
}

impl Conditions {
    fn of(Run { program, history, .. }: Run) -> Self {
        let (join, run) = (Join::new(history), program.span());
        let mut devices = hardware::devices(program);
        // A frame log does not say which device drew its frames.
        if program.operations().is_empty() {
            devices.extend(history.tracks(&q::DEVICE_FREQUENCY).into_iter().map(|([id, _], _)| id));
            devices.extend(history.tracks(&q::DEVICE_INFO).into_iter().map(|([id, ..], _)| id));
        }
        let cores: BTreeSet<&str> = join.cores.values().map(|core| core.name).collect();
        let count = |name: &str| join.cores.values().filter(|core| core.name == name).count();
        let cpus =
            cores.into_iter().map(|name| format!("{} × {}", count(name), if name.is_empty() { "CPU" } else { name }));
        let models: BTreeSet<&str> = devices.iter().map(|id| hardware::model(history, id).unwrap_or(id)).collect();

        let threads = Threads::during(program, run.as_slice());
        let core_clock =
            |(cpu, time): (&u32, &f64)| Some((join.cores.get(cpu)?.frequency?.mean(run.as_slice())?, *time));
        let cpu_clock = weighted_mean(threads.on_cpus.iter().filter_map(core_clock));
        let device_clock = |id: &&str| {
            let mean = history.track(&q::DEVICE_FREQUENCY, [id, "core"])?.mean(run.as_slice())?;
            Some((Some(hardware::component(&join, id)), mean))
        };
        let (mut others, mut is_listed) = (BTreeMap::<String, f64>::new(), false);
        for (app, device, track) in history.app_shares() {
            if hardware::is_own_app(program, &app) {
                is_listed = true;
            } else if let Some(run) = run.filter(|_| devices.contains(device)) {
                let share = track.steps(run).map(|(part, busy)| part.seconds() * busy / run.seconds()).sum();
                others.entry(app.name.to_string()).and_modify(|most| *most = most.max(share)).or_insert(share);
            }
        }
        Self {
            others,
            is_listed,
            models: models.into_iter().map(String::from).chain(cpus).collect(),
            clocks: devices.iter().filter_map(device_clock).chain(cpu_clock.map(|mean| (None, mean))).collect(),
            queued: (threads.running() > 0.0).then(|| threads.run_queue / (threads.run_queue + threads.running())),
        }
    }
}
