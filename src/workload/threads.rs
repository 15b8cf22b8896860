//! What the scheduler does with one process's threads, from /proc.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use procfs::process::{Process, Task};

use crate::model::{ThreadUsage, Time};

const MAX_THREADS: usize = 1024;

#[derive(Default)]
pub struct ThreadSampler {
    /// When the process was last read, and its CPU time then in clock ticks.
    last: Option<(Time, u64)>,
    threads: HashMap<i32, SchedStat>,
}

/// In nanoseconds.
#[derive(Clone, Copy, Default)]
struct SchedStat {
    running: u64,
    queued: u64,
}

impl ThreadSampler {
    /// The usage since the last call; nothing at the first.
    pub fn read(&mut self, process: &Process, now: Time) -> Option<ThreadUsage> {
        let stat = process.stat().ok()?;
        let ticks = stat.utime + stat.stime;
        let earlier = std::mem::take(&mut self.threads);
        let mut on_cpus = BTreeMap::<u32, Duration>::new();
        let mut run_queue = Duration::ZERO;
        for task in process.tasks().ok()?.flatten().take(MAX_THREADS) {
            let Some(spent) = spent(&task) else { continue };
            self.threads.insert(task.tid, spent);
            let before = earlier.get(&task.tid).copied().unwrap_or_default();
            run_queue += Duration::from_nanos(spent.queued.saturating_sub(before.queued));
            if spent.running > before.running
                && let Some(cpu) = task.stat().ok().and_then(|stat| stat.processor?.try_into().ok())
            {
                *on_cpus.entry(cpu).or_default() += Duration::from_nanos(spent.running - before.running);
            }
        }
        let (since, earlier_ticks) = self.last.replace((now, ticks))?;
        let process_cpu = from_ticks(ticks.saturating_sub(earlier_ticks));
        Some(ThreadUsage { since, at: now, process_cpu, run_queue, on_cpus: on_cpus.into_iter().collect() })
    }
}

fn spent(task: &Task) -> Option<SchedStat> {
    match task.schedstat() {
        Ok(stat) => Some(SchedStat { running: stat.sum_exec_runtime, queued: stat.run_delay }),
        // Kernels without scheduler statistics still say where a thread ran.
        Err(_) => {
            let stat = task.stat().ok()?;
            Some(SchedStat { running: from_ticks(stat.utime + stat.stime).as_nanos() as u64, queued: 0 })
        }
    }
}

fn from_ticks(ticks: u64) -> Duration {
    Duration::from_micros(ticks * 1_000_000 / procfs::ticks_per_second().max(1))
}
