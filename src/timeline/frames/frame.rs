//! Frames, their parts, and what each operation did in them.

use std::fmt;

use crate::model::{FrameLog, Span, Timed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameSource {
    /// A frame begins at every `launches`-th launch of this kernel.
    Kernel {
        name: String,
        launches: u32,
        inferred: bool,
    },
    Marks,
    Log(FrameLog),
}

impl FrameSource {
    pub fn is_inferred(&self) -> bool {
        matches!(self, Self::Kernel { inferred: true, .. })
    }
}

impl fmt::Display for FrameSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel { name, .. } => write!(f, "kernel:{name}"),
            Self::Marks => f.write_str("marks"),
            Self::Log(log) => f.write_str(log.name()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    HostWork,
    /// Asleep, in I/O or waiting for a CPU.
    HostBlocked,
    Kernels,
    Transfers,
    /// Waiting on the device while none of the program's commands ran.
    Queueing,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::HostWork, Self::HostBlocked, Self::Kernels, Self::Transfers, Self::Queueing];

    pub fn name(self) -> &'static str {
        match self {
            Self::HostWork => "host_work",
            Self::HostBlocked => "host_blocked",
            Self::Kernels => "kernels",
            Self::Transfers => "transfers",
            Self::Queueing => "queueing",
        }
    }
}

/// One frame, or the mean of several in a row that came too fast or too long ago to keep apart.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// Of the first of them, from 0.
    pub number: u64,
    pub count: u32,
    pub span: Span,
    pub(super) duration: f32,
    /// `None` for a frame from a log.
    pub spent: Option<Spent>,
}

/// Seconds a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    /// Blocked in OpenCL calls; never more than the frame.
    pub waiting: f32,
    /// All threads' CPU time outside those waits.
    pub cpu: f32,
    /// The time outside those waits in which a thread ran.
    pub working: f32,
    /// Device time, which may overlap host work.
    pub kernels: f32,
    pub transfers: f32,
}

impl Frame {
    pub(super) fn next_number(frames: &[Self]) -> u64 {
        frames.last().map_or(0, |last| last.number + u64::from(last.count))
    }

    /// Seconds a frame.
    pub fn duration(&self) -> f64 {
        self.duration.into()
    }

    /// Seconds a frame in each of [`Phase::ALL`]; they add up to its duration.
    pub fn phases(&self) -> Option<[f64; 5]> {
        let Spent { waiting, working, kernels, transfers, .. } = self.spent?;
        let waiting = f64::from(waiting).min(self.duration());
        let host = self.duration() - waiting;
        let host_work = f64::from(working).min(host);
        // Device time that ran beside host work did not lengthen the frame.
        let device = f64::from(kernels) + f64::from(transfers);
        let felt = if device > waiting { waiting / device } else { 1.0 };
        let queueing = (waiting - device).max(0.0);
        Some([host_work, host - host_work, f64::from(kernels) * felt, f64::from(transfers) * felt, queueing])
    }
}

impl Timed for Frame {
    fn span(&self) -> Span {
        self.span
    }

    fn absorb(&mut self, next: &Self) {
        let share = next.count as f32 / (self.count as f32 + next.count as f32);
        let blend = |own: &mut f32, other: f32| *own += (other - *own) * share;
        blend(&mut self.duration, next.duration);
        if let (Some(own), Some(other)) = (&mut self.spent, next.spent) {
            blend(&mut own.waiting, other.waiting);
            blend(&mut own.cpu, other.cpu);
            blend(&mut own.working, other.working);
            blend(&mut own.kernels, other.kernels);
            blend(&mut own.transfers, other.transfers);
        }
        self.count = self.count.saturating_add(next.count);
        self.span.end = next.span.end;
    }
}

/// What one operation did in one frame, or in a short stretch when there are no frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub span: Span,
    pub launches: f32,
    /// Work items or bytes.
    pub work: f32,
    /// The number of launches that the timed ones stand for.
    pub timed: f32,
    /// Seconds over `timed` launches.
    pub running: f32,
    pub queued: f32,
}

impl Timed for Usage {
    fn span(&self) -> Span {
        self.span
    }

    fn absorb(&mut self, next: &Self) {
        self.span.end = next.span.end;
        self.launches += next.launches;
        self.work += next.work;
        self.timed += next.timed;
        self.running += next.running;
        self.queued += next.queued;
    }
}
