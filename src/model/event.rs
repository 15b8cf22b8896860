//! What is known of a running program.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use accel_protocol::{Message, Record};

use super::{AppId, Sample, Span, Time, Timed};

/// Everything that a timeline is built from, and so everything that a recording holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Hardware(Sample),
    Program(ProgramId, Vec<Event>),
}

/// One run of one process, or one frame log. Never a label: apps outlive their processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgramId(pub u64);

impl ProgramId {
    pub fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub type EventSink = Arc<dyn Fn(ProgramId, &[Event]) + Send + Sync>;

/// A program's events begin with `Started`; those of an unknown program are ignored.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Started {
        app: AppId,
    },
    Probe(Message),
    /// A frame that another tool measured.
    Frame {
        log: FrameLog,
        end: Time,
        duration: Duration,
    },
    Threads(ThreadUsage),
    Ended,
}

impl Event {
    /// Whether it is said once, and holds for the rest of the program's run.
    pub fn is_declaration(&self) -> bool {
        matches!(
            self,
            Self::Started { .. }
                | Self::Probe(Message::Record(Record::Device { .. } | Record::Operation { .. }))
                | Self::Probe(Message::Api { .. } | Message::Notice { .. } | Message::BetweenDevices { .. })
        )
    }
}

impl From<Record> for Event {
    fn from(record: Record) -> Self {
        Self::Probe(record.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameLog {
    MangoHud,
    Gfxinfo,
    PresentMon,
}

impl FrameLog {
    /// The `engine` of an app's busy time, on the `gpu` and the `cpu`, where a log gives it frame by frame.
    pub const ENGINE: &str = "frame";
    pub const ALL: [Self; 3] = [Self::MangoHud, Self::Gfxinfo, Self::PresentMon];

    pub fn name(self) -> &'static str {
        match self {
            Self::MangoHud => "mangohud",
            Self::Gfxinfo => "gfxinfo",
            Self::PresentMon => "presentmon",
        }
    }
}

/// What the scheduler did with a program's threads from `since` to `at`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreadUsage {
    pub since: Time,
    pub at: Time,
    /// The whole process's CPU time, with that of threads that came and went unseen.
    pub process_cpu: Duration,
    /// How long the threads that were seen were ready to run but had no CPU.
    pub run_queue: Duration,
    /// The CPU time of the threads that were seen, by the CPU that each last ran on.
    pub on_cpus: Vec<(u32, Duration)>,
    /// Those that ran most. Recordings of format 1 have none.
    pub busiest: Vec<BusyThread>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BusyThread {
    pub id: u32,
    pub name: Arc<str>,
    pub cpu: Duration,
}

impl ThreadUsage {
    /// Enough for a program's stages beside a few of a driver's or a pool's threads.
    pub const BUSIEST: usize = 6;

    pub fn keep_the_busiest(&mut self) {
        self.busiest.sort_by_key(|thread| std::cmp::Reverse(thread.cpu));
        self.busiest.truncate(Self::BUSIEST);
        self.busiest.shrink_to_fit();
    }
}

impl Timed for ThreadUsage {
    fn span(&self) -> Span {
        Span::new(self.since, self.at)
    }

    fn absorb(&mut self, next: &Self) {
        self.at = next.at;
        self.process_cpu = self.process_cpu.saturating_add(next.process_cpu);
        self.run_queue = self.run_queue.saturating_add(next.run_queue);
        for &(cpu, time) in &next.on_cpus {
            match self.on_cpus.binary_search_by_key(&cpu, |entry| entry.0) {
                Ok(index) => self.on_cpus[index].1 = self.on_cpus[index].1.saturating_add(time),
                Err(index) => self.on_cpus.insert(index, (cpu, time)),
            }
        }
        for thread in &next.busiest {
            match self.busiest.iter_mut().find(|own| own.id == thread.id) {
                Some(own) => own.cpu = own.cpu.saturating_add(thread.cpu),
                None => self.busiest.push(thread.clone()),
            }
        }
        self.keep_the_busiest();
    }
}
