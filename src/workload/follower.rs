//! The thread that samples the threads and CPU quotas of reporting programs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use procfs::process::Process;

use super::quota::Quotas;
use super::threads::ThreadWatch;
use crate::model::quantities::THROTTLED;
use crate::model::{Event, EventSink, ProgramId, Readings, Sample, ThrottleReason, Time, quota_component};

/// A round is followed by a pause of this many times its CPU time, so many threads cost resolution, not CPU.
const PAUSE_FACTOR: u32 = 50;
const PERIOD: Duration = Duration::from_millis(100);

/// Its thread ends when its last clone is dropped.
#[derive(Clone)]
pub struct Follower(mpsc::Sender<Change>);

enum Change {
    Follow(ProgramId, Followed),
    Forget(ProgramId),
}

struct Followed {
    app: String,
    pid: i32,
    threads: ThreadWatch,
}

impl Follower {
    pub fn start(sysfs: &Path, events: EventSink, samples: impl Fn(&Sample) + Send + 'static) -> std::io::Result<Self> {
        let (sender, changes) = mpsc::channel();
        let rounds =
            Rounds { programs: BTreeMap::new(), quotas: Quotas::new(sysfs), source: "programs".into(), events };
        std::thread::Builder::new().name("threads".into()).spawn(move || rounds.run(&changes, samples))?;
        Ok(Self(sender))
    }

    pub fn follow(&self, program: ProgramId, app: &str, pid: i32) {
        let _ =
            self.0.send(Change::Follow(program, Followed { app: app.into(), pid, threads: ThreadWatch::default() }));
    }

    pub fn forget(&self, program: ProgramId) {
        let _ = self.0.send(Change::Forget(program));
    }
}

struct Rounds {
    programs: BTreeMap<ProgramId, Followed>,
    quotas: Quotas,
    source: Arc<str>,
    events: EventSink,
}

impl Rounds {
    fn run(mut self, changes: &mpsc::Receiver<Change>, samples: impl Fn(&Sample)) {
        let mut due: Option<Time> = None;
        loop {
            let now = Time::now();
            if due.is_some_and(|due| due <= now) {
                let cpu_before = thread_cpu_time();
                let readings = self.round(now);
                let pause = PERIOD.max(thread_cpu_time().saturating_sub(cpu_before) * PAUSE_FACTOR);
                // With no program left, this is the source's stale marker.
                let valid_for =
                    if self.programs.is_empty() { Duration::ZERO } else { pause * 3 + Duration::from_secs(1) };
                let took = Time::now().since(now);
                samples(&Sample { source: self.source.clone(), at: now, took, valid_for, success: true, readings });
                due = (!self.programs.is_empty()).then_some(now + pause);
            }
            match changes.recv_timeout(due.map_or(Duration::MAX, |due| due.since(Time::now()))) {
                Ok(Change::Follow(program, followed)) => {
                    self.programs.insert(program, followed);
                    due = due.or(Some(now));
                }
                Ok(Change::Forget(program)) => drop(self.programs.remove(&program)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn round(&mut self, now: Time) -> Readings {
        let mut throttled = BTreeMap::<&str, bool>::new();
        for (&program, followed) in &mut self.programs {
            // The id is one of this PID namespace, so it is this /proc that has it, whatever --path.procfs says.
            let Ok(process) = Process::new(followed.pid) else { continue };
            if let Some(usage) = followed.threads.read(&process, Time::now()) {
                (self.events)(program, &[Event::Threads(usage)]);
            }
            if let Some(state) = process.cgroups().ok().and_then(|groups| self.quotas.is_throttled(&groups.0, now)) {
                *throttled.entry(&followed.app).or_default() |= state;
            }
        }
        self.quotas.end_round(now);
        let mut readings = Readings::default();
        for (app, state) in throttled {
            readings.put(&THROTTLED.of([&quota_component(app), ThrottleReason::Quota.name()]), state);
        }
        readings
    }
}

fn thread_cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
