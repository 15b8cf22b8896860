//! The threads that sample, and the watchdog that replaces one that is stuck in a file.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::{Condvar, Mutex};

use super::collector::{self, Collector};
use super::host::{Machine, ThreadWatch};
use super::{Driver, HardwareSettings};
use crate::model::{Sample, Time};
use crate::vital;

const LONGEST_START: Duration = Duration::from_secs(1);
/// How long a file may block before its thread is given up.
const PATIENCE: Duration = Duration::from_millis(250);
/// Files tend to block together, as when a bus hangs, so the next ones are given up sooner.
const SHORT_PATIENCE: Duration = Duration::from_millis(40);
/// A thread that is not asleep is most likely short of CPU, and its file not to blame.
const PATIENCE_WITH_RUNNABLE: Duration = Duration::from_secs(1);
/// Between the watchdog's looks on an idle machine. The other files' values are still fresh when it has acted.
const IDLE_PAUSE: Duration = Duration::from_secs(1);
const ALERT_FOR: Duration = Duration::from_secs(1);
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(10);

/// Samples until it is dropped.
pub struct Sampler(Arc<SamplerState>);

struct SamplerState {
    machine: Arc<Machine>,
    sink: Box<dyn Fn(&Sample) + Send + Sync>,
    workers: Vec<Worker>,
    stopped: AtomicBool,
    workers_starting: Mutex<usize>,
    worker_started: Condvar,
}

/// Drivers that take turns on one thread.
struct Worker {
    name: &'static str,
    slots: Vec<DriverSlot>,
    watch: Mutex<Arc<ThreadWatch>>,
    started: AtomicBool,
}

struct DriverSlot {
    driver: &'static Driver,
    /// The thread takes the collector out for its turn. If that thread is lost, the next one discovers anew.
    collector: Mutex<Option<Collector>>,
    paused_until: Mutex<Time>,
}

impl Worker {
    fn new(name: &'static str, drivers: Vec<&'static Driver>) -> Self {
        let slot = |driver| DriverSlot { driver, collector: Mutex::default(), paused_until: Mutex::default() };
        Self { name, slots: drivers.into_iter().map(slot).collect(), watch: Mutex::default(), started: false.into() }
    }
}

impl Sampler {
    /// Returns once every driver has had a first go, or after a second.
    pub fn start(settings: HardwareSettings, sink: impl Fn(&Sample) + Send + Sync + 'static) -> anyhow::Result<Self> {
        let sampler = Self::launch(Machine::new(settings, false), Box::new(sink))?;
        sampler.wait_for_first_samples(LONGEST_START);
        Ok(sampler)
    }

    pub(super) fn launch(machine: Arc<Machine>, sink: Box<dyn Fn(&Sample) + Send + Sync>) -> anyhow::Result<Self> {
        let (alone, together): (Vec<_>, Vec<_>) =
            collector::enabled(&machine.settings).partition(|driver| driver.own_thread);
        let mut workers = vec![Worker::new("sampler", together)];
        workers.extend(alone.into_iter().map(|driver| Worker::new(driver.name, vec![driver])));
        let (workers_starting, worker_started) = (Mutex::new(workers.len()), Condvar::new());
        let shared =
            Arc::new(SamplerState { machine, sink, workers, stopped: false.into(), workers_starting, worker_started });
        let sampler = Self(shared.clone());
        (0..shared.workers.len())
            .try_for_each(|worker| shared.spawn_worker(worker))
            .and_then(|()| vital::spawn("watchdog", move || shared.guard()))
            .context("cannot start a sampling thread")?;
        Ok(sampler)
    }

    pub(super) fn wait_for_first_samples(&self, longest: Duration) {
        let mut starting = self.0.workers_starting.lock();
        self.0.worker_started.wait_while_until(&mut starting, |starting| *starting > 0, Instant::now() + longest);
    }

    /// Shows a driver's collector to `inspect`; `None` while it is in its turn.
    pub(super) fn inspect<T>(&self, driver: &Driver, inspect: impl FnOnce(&Collector) -> T) -> Option<T> {
        let mut slots = self.0.workers.iter().flat_map(|worker| &worker.slots);
        slots.find(|slot| slot.driver.name == driver.name)?.collector.lock().as_ref().map(inspect)
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.0.stopped.store(true, Relaxed);
    }
}

impl SamplerState {
    fn spawn_worker(self: &Arc<Self>, worker: usize) -> std::io::Result<()> {
        let (shared, watch) = (self.clone(), Arc::<ThreadWatch>::default());
        let for_thread = watch.clone();
        let work = move || shared.work(&shared.workers[worker], &for_thread);
        vital::spawn(self.workers[worker].name, work)?;
        *self.workers[worker].watch.lock() = watch;
        Ok(())
    }

    fn work(&self, worker: &Worker, watch: &Arc<ThreadWatch>) {
        watch.attach_to_this_thread();
        let mut tick = Time::now();
        while !self.stopped.load(Relaxed) {
            let mut next_due = tick + PAUSE_AFTER_PANIC;
            for slot in &worker.slots {
                next_due = next_due.min(self.take_turn(slot, tick, watch));
                if watch.is_abandoned() {
                    return;
                }
            }
            if !worker.started.swap(true, Relaxed) {
                *self.workers_starting.lock() -= 1;
                self.worker_started.notify_all();
            }
            // Whole intervals from the last tick, so that drivers share their wake-ups and none drifts.
            let interval = self.machine.settings.interval_now();
            let wait = next_due.max(Time::now()).since(tick);
            tick = tick + interval * (wait.as_nanos().div_ceil(interval.as_nanos().max(1)) as u32).max(1);
            thread::sleep(tick.since(Time::now()));
        }
    }

    /// Gives the time at which the driver next has work.
    fn take_turn(&self, slot: &DriverSlot, tick: Time, watch: &ThreadWatch) -> Time {
        let paused_until = *slot.paused_until.lock();
        if tick < paused_until {
            return paused_until;
        }
        let mut sink = |sample: &Sample| {
            if !watch.is_abandoned() && !self.stopped.load(Relaxed) {
                (self.sink)(sample);
            }
        };
        let collector = slot.collector.lock().take();
        let turn = catch_unwind(AssertUnwindSafe(|| {
            let mut collector = collector.unwrap_or_else(|| Collector::discover(slot.driver, &self.machine, tick));
            collector.turn(tick, &Time::now, &mut sink);
            collector
        }));
        let Ok(collector) = turn else {
            *slot.paused_until.lock() = tick + PAUSE_AFTER_PANIC;
            return tick + PAUSE_AFTER_PANIC;
        };
        let next_due = collector.next_due();
        if !watch.is_abandoned() {
            *slot.collector.lock() = Some(collector);
        }
        next_due
    }

    fn guard(self: Arc<Self>) {
        let mut alert_until = Time(0);
        let mut seen = vec![None; self.workers.len()];
        while !self.stopped.load(Relaxed) {
            let patience = if Time::now() < alert_until { SHORT_PATIENCE } else { PATIENCE };
            let pause = if patience == PATIENCE && self.machine.settings.is_idle() { IDLE_PAUSE } else { patience };
            // A wait must be seen twice: once could be this whole process waking from a pause.
            thread::sleep(if seen.iter().any(Option::is_some) { patience / 4 } else { pause });
            for (index, worker) in self.workers.iter().enumerate() {
                let watch = worker.watch.lock().clone();
                let waiting = watch.waiting_since();
                let seen_before = std::mem::replace(&mut seen[index], waiting) == waiting;
                let is_too_long =
                    |waited| waited >= PATIENCE_WITH_RUNNABLE || (waited >= patience && !watch.is_runnable());
                let overdue = waiting.filter(|since| seen_before && is_too_long(Time::now().since(*since)));
                if let Some(path) = overdue.and_then(|since| watch.abandon(since, &self.machine.files.slow)) {
                    tracing::warn!("{path:?} blocks: its value is left out until it answers");
                    alert_until = Time::now() + ALERT_FOR;
                    seen[index] = Some(Time(0));
                }
                if watch.is_abandoned()
                    && let Err(error) = self.spawn_worker(index)
                {
                    tracing::error!("cannot replace a stuck sampling thread: {error}");
                }
            }
        }
    }
}
