//! The thread that samples the threads and CPU quotas of reporting programs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use procfs::process::Process;

use super::quota::Quotas;
use super::threads::ThreadSampler;
use crate::model::quantities::THROTTLED;
use crate::model::{
    AppId, Event, EventSink, ProgramId, Readings, Sample, ThreadUsage, ThrottleReason, Time, quota_component,
    thread_cpu_time,
};
use crate::owner::Owners;

/// A round is followed by a pause of this many times its CPU time, so many threads cost resolution, not CPU.
const PAUSE_FACTOR: u32 = 50;
const PERIOD: Duration = Duration::from_millis(100);

/// Its thread ends when its last clone is dropped.
#[derive(Clone)]
pub struct ProcessSampler {
    changes: mpsc::Sender<Subscription>,
    /// For those who find the processes to follow.
    pub(super) owners: Arc<Owners>,
}

enum Subscription {
    Follow(ProgramId, SampledProcess),
    Forget(ProgramId),
}

struct SampledProcess {
    app: AppId,
    pid: i32,
    threads: ThreadSampler,
}

impl ProcessSampler {
    pub fn start(
        sysfs: &Path,
        owners: Arc<Owners>,
        events: EventSink,
        samples: impl Fn(&Sample) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (sender, changes) = mpsc::channel();
        let sampling =
            SamplingLoop { programs: BTreeMap::new(), quotas: Quotas::new(sysfs), source: "programs".into(), events };
        crate::vital::spawn("threads", move || sampling.run(&changes, samples))?;
        Ok(Self { changes: sender, owners })
    }

    pub fn follow(&self, program: ProgramId, app: &AppId, pid: i32) {
        let _ = self.changes.send(Subscription::Follow(
            program,
            SampledProcess { app: app.clone(), pid, threads: ThreadSampler::default() },
        ));
    }

    pub fn forget(&self, program: ProgramId) {
        let _ = self.changes.send(Subscription::Forget(program));
    }
}

struct SamplingLoop {
    programs: BTreeMap<ProgramId, SampledProcess>,
    quotas: Quotas,
    source: Arc<str>,
    events: EventSink,
}

impl SamplingLoop {
    fn run(mut self, changes: &mpsc::Receiver<Subscription>, samples: impl Fn(&Sample)) {
        let mut due: Option<Time> = None;
        loop {
            let now = Time::now();
            if due.is_some_and(|due| due <= now) {
                let cpu_before = thread_cpu_time();
                let (readings, usages) = self.round(now);
                let pause = PERIOD.max(thread_cpu_time().saturating_sub(cpu_before) * PAUSE_FACTOR);
                // With no program left, this is the source's stale marker.
                let valid_for =
                    if self.programs.is_empty() { Duration::ZERO } else { pause * 3 + Duration::from_secs(1) };
                let took = Time::now().since(now);
                samples(&Sample { source: self.source.clone(), at: now, took, valid_for, success: true, readings });
                // After the quotas, which say whether a wait for a CPU was a pause.
                usages.into_iter().for_each(|(program, usage)| (self.events)(program, &[Event::Threads(usage)]));
                due = (!self.programs.is_empty()).then_some(now + pause);
            }
            match changes.recv_timeout(due.map_or(Duration::MAX, |due| due.since(Time::now()))) {
                Ok(Subscription::Follow(program, sampled)) => {
                    self.programs.insert(program, sampled);
                    due = due.or(Some(now));
                }
                Ok(Subscription::Forget(program)) => drop(self.programs.remove(&program)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn round(&mut self, now: Time) -> (Readings, Vec<(ProgramId, ThreadUsage)>) {
        let (mut throttled, mut usages) = (BTreeMap::<&AppId, bool>::new(), Vec::new());
        for (&program, sampled) in &mut self.programs {
            // The id is one of this PID namespace, so it is this /proc that has it, whatever --path.procfs says.
            let Ok(process) = Process::new(sampled.pid) else { continue };
            usages.extend(sampled.threads.read(&process, Time::now()).map(|usage| (program, usage)));
            if let Some(state) = process.cgroups().ok().and_then(|groups| self.quotas.is_throttled(&groups.0, now)) {
                *throttled.entry(&sampled.app).or_default() |= state;
            }
        }
        self.quotas.end_round(now);
        let mut readings = Readings::default();
        for (app, state) in throttled {
            let signal = THROTTLED.of([&quota_component(&app.name), ThrottleReason::Quota.name()]);
            readings.put(&signal.owned_by(&app.owner), state);
        }
        (readings, usages)
    }
}
