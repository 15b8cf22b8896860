//! What the scheduler does with one process's threads, from /proc.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use procfs::process::{Process, Task};

use crate::model::{BusyThread, ThreadUsage, Time};

const MAX_THREADS: usize = 1024;

#[derive(Default)]
pub struct ThreadSampler {
    /// When the process was last read, and its CPU time then in clock ticks.
    last: Option<(Time, u64)>,
    threads: HashMap<i32, SchedStat>,
    /// Of the last sample. Samples are kept for minutes, and share these names.
    busiest: Vec<BusyThread>,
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
        let (mut run_queue, mut busiest) = (Duration::ZERO, Vec::new());
        for task in process.tasks().ok()?.flatten().take(MAX_THREADS) {
            let Some(spent) = spent(&task) else { continue };
            self.threads.insert(task.tid, spent);
            let before = earlier.get(&task.tid).copied().unwrap_or_default();
            run_queue += Duration::from_nanos(spent.queued.saturating_sub(before.queued));
            if spent.running > before.running
                && let Ok(stat) = task.stat()
                && let Some(Ok(processor)) = stat.processor.map(u32::try_from)
            {
                let cpu = Duration::from_nanos(spent.running - before.running);
                *on_cpus.entry(processor).or_default() += cpu;
                let known = self.busiest.iter().find(|known| *known.name == stat.comm);
                let name = known.map_or_else(|| stat.comm.into(), |known| known.name.clone());
                busiest.push(BusyThread { id: task.tid.unsigned_abs(), name, cpu });
            }
        }
        let (since, earlier_ticks) = self.last.replace((now, ticks))?;
        let process_cpu = from_ticks(ticks.saturating_sub(earlier_ticks));
        let on_cpus = on_cpus.into_iter().collect();
        let mut usage = ThreadUsage { since, at: now, process_cpu, run_queue, on_cpus, busiest };
        usage.keep_the_busiest();
        self.busiest.clone_from(&usage.busiest);
        Some(usage)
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
