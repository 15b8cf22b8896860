//! Frames, their parts, and what each operation did in them.

use std::fmt;

use crate::model::statistics::weighted_mean;
use crate::model::{FrameLog, Span, Time, Timed};

/// Against the running mean of the frames before it, in which each has this weight.
const OUTLIER_FACTOR: f32 = 1.75;
const SMOOTHING: f32 = 0.125;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameSource {
    /// A frame begins at every `launches`-th launch of this kernel.
    Kernel {
        name: String,
        launches: u32,
        inferred: bool,
    },
    /// A frame begins with a transfer, and has any number of launches of this kernel.
    Transfer {
        direction: String,
        kernel: String,
    },
    Marks,
    /// A frame ends with each image that is handed to the display.
    Present,
    /// A frame begins with each range whose name starts so.
    Range(String),
    Log(FrameLog),
}

impl FrameSource {
    pub fn is_inferred(&self) -> bool {
        matches!(self, Self::Kernel { inferred: true, .. } | Self::Transfer { .. })
    }
}

impl fmt::Display for FrameSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel { name, .. } | Self::Transfer { kernel: name, .. } => write!(f, "kernel:{name}"),
            Self::Marks => f.write_str("marks"),
            Self::Present => f.write_str("present"),
            Self::Range(prefix) => write!(f, "range:{prefix}"),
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
    /// Waiting for a timer, a camera, the display or the next request.
    Idle,
    /// Building programs, modules or pipelines on a thread that launches kernels.
    Compilation,
}

impl Phase {
    pub const ALL: [Self; 7] = [
        Self::HostWork,
        Self::HostBlocked,
        Self::Kernels,
        Self::Transfers,
        Self::Queueing,
        Self::Idle,
        Self::Compilation,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::HostWork => "host_work",
            Self::HostBlocked => "host_blocked",
            Self::Kernels => "kernels",
            Self::Transfers => "transfers",
            Self::Queueing => "queueing",
            Self::Idle => "idle",
            Self::Compilation => "compilation",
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
    duration: f32,
    /// Of the frames that it stands for: one drawn at random, which keeps their distribution true, and the longest.
    drawn: f32,
    longest: f32,
    /// `None` for a frame from a log.
    pub spent: Option<Spent>,
}

/// Seconds a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    /// Blocked in the driver's calls; never more than the frame.
    pub waiting: f32,
    /// All threads' CPU time outside those waits.
    pub cpu: f32,
    /// The time outside those waits in which a thread ran.
    pub working: f32,
    /// Device time, which may overlap host work.
    pub kernels: f32,
    pub transfers: f32,
    /// With a timed kernel queued or running.
    pub outstanding: f32,
    /// All threads' waits for a CPU, which are sampled seldom and told only on a busy machine.
    pub run_queue: f32,
    /// Of the time with no thread running, what the CPU quota took.
    pub paused: f32,
    pub compiling: f32,
    pub idle: f32,
    /// Whether a display takes the frames one a refresh, so that any wait for the device may be one for that.
    pub vsync: bool,
    /// Under such a display: the device works on one frame while the host prepares the next.
    pub is_pipelined: bool,
}

impl Frame {
    /// Over those that have a `value`, each counting for all the frames that it stands for.
    pub fn mean<'a>(frames: impl IntoIterator<Item = &'a Self>, value: impl Fn(&Self) -> Option<f64>) -> Option<f64> {
        weighted_mean(frames.into_iter().filter_map(|frame| Some((value(frame)?, frame.count.into()))))
    }

    pub(super) fn after(frames: &[Self], count: u32, span: Span, duration: f32, spent: Option<Spent>) -> Self {
        let number = frames.last().map_or(0, |last| last.number + u64::from(last.count));
        Self { number, count, span, duration, drawn: duration, longest: duration, spent }
    }

    /// The durations at these shares of all the frames that `frames` stand for.
    pub fn quantiles<const N: usize>(frames: &[Self], shares: [f64; N]) -> [Option<f64>; N] {
        let mut drawn: Vec<(f32, u32)> = frames.iter().map(|frame| (frame.drawn, frame.count)).collect();
        drawn.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let all = drawn.iter().map(|&(_, count)| f64::from(count)).sum::<f64>();
        shares.map(|share| {
            let mut left = (share * all).floor().min(all - 1.0);
            let found = drawn.iter().find(|&&(_, count)| {
                left -= f64::from(count);
                left < 0.0
            });
            found.map(|&(seconds, _)| seconds.into())
        })
    }

    /// The frames a second of the slowest of `frames`, one in `among`, taken together. `None` if there are too few.
    pub fn low(frames: &[Self], among: u64) -> Option<f64> {
        let mut drawn: Vec<(f32, u32)> = frames.iter().map(|frame| (frame.drawn, frame.count)).collect();
        drawn.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut left = drawn.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() / among;
        let slowest = drawn.into_iter().map(|(seconds, count)| {
            let taken = left.min(count.into());
            left -= taken;
            (seconds.into(), taken as f64)
        });
        weighted_mean(slowest).filter(|seconds| *seconds > 0.0).map(f64::recip)
    }

    /// The starts of the single frames that took far longer than those before them, the worst first.
    pub(in crate::timeline) fn outliers(frames: &[Self]) -> Vec<Time> {
        let (mut usual, mut found) = (frames.first().map_or(0.0, |first| first.duration), Vec::new());
        for frame in frames {
            if frame.count == 1 && frame.duration >= OUTLIER_FACTOR * usual {
                found.push((frame.duration - usual, frame.span.start));
            }
            usual += (frame.duration.min(OUTLIER_FACTOR * usual.max(f32::EPSILON)) - usual) * SMOOTHING;
        }
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        found.into_iter().map(|(_, start)| start).collect()
    }

    pub fn longest(&self) -> f64 {
        self.longest.into()
    }

    /// Seconds a frame.
    pub fn duration(&self) -> f64 {
        self.duration.into()
    }

    /// Seconds a frame in each of [`Phase::ALL`]; they add up to its duration.
    pub fn phases(&self) -> Option<[f64; Phase::ALL.len()]> {
        let spent = self.spent?;
        let [waiting, working, kernels, transfers, idle] =
            [spent.waiting, spent.working, spent.kernels, spent.transfers, spent.idle].map(f64::from);
        let waiting = waiting.min(self.duration());
        let compiling = f64::from(spent.compiling).min(self.duration() - waiting);
        let host = self.duration() - waiting - compiling;
        let host_work = working.min(host);
        let off_cpu = host - host_work;
        // A wait is known by what the device was doing, whether the host was in a call, a poll or on a semaphore.
        // Device time that ran beside host work did not lengthen the frame.
        let device = kernels + transfers;
        let unseen_wait = (device - waiting).clamp(0.0, off_cpu);
        let felt = if device > waiting { (waiting + unseen_wait) / device } else { 1.0 };
        let unseen_queueing = (f64::from(spent.outstanding) - device.max(waiting)).clamp(0.0, off_cpu - unseen_wait);
        let not_running = off_cpu - unseen_wait - unseen_queueing;
        // There a frame's work is the longer of the two, however they fell between the refreshes.
        let beyond_the_host = (device - host_work - compiling).max(0.0) / device;
        let shown = if spent.is_pipelined { felt.min(beyond_the_host) } else { felt };
        let queueing = (waiting - device).max(0.0) + unseen_queueing + device * (felt - shown);
        let for_the_display = if spent.vsync { idle.min(queueing) } else { 0.0 };
        let asleep = (idle - for_the_display).min(not_running);
        Some([
            host_work,
            not_running - asleep,
            kernels * shown,
            transfers * shown,
            queueing - for_the_display,
            for_the_display + asleep,
            compiling,
        ])
    }

    pub fn phase(&self, phase: Phase) -> Option<f64> {
        Some(self.phases()?[phase as usize])
    }

    /// Seconds a frame, less those spent idle.
    pub fn work(&self) -> f64 {
        self.duration() - self.phase(Phase::Idle).unwrap_or(0.0)
    }

    /// The seconds for which the host worked on it, and the device, whether side by side or not.
    pub fn host_and_device(&self) -> Option<(f64, f64)> {
        let (spent, phases) = self.spent.zip(self.phases())?;
        let host = phases[Phase::HostWork as usize] + phases[Phase::Compilation as usize];
        Some((host, f64::from(spent.kernels + spent.transfers)))
    }

    /// Seconds with no thread running and the device empty.
    pub(super) fn not_running(&self) -> f64 {
        self.phases().map_or(0.0, |phases| phases[Phase::HostBlocked as usize] + phases[Phase::Idle as usize])
    }

    /// Of those, the seconds that are left if no two threads ran at once.
    pub(super) fn surely_not_running(&self) -> f64 {
        self.not_running() - self.spent.map_or(0.0, |spent| f64::from(spent.cpu - spent.working).max(0.0))
    }

    /// Takes as much of `seconds` as its frames were not running for, and gives the rest.
    pub(super) fn take_pause(&mut self, seconds: f64) -> f64 {
        let each = self.not_running().min(seconds / f64::from(self.count));
        self.spent.iter_mut().for_each(|spent| spent.paused = each as f32);
        seconds - each * f64::from(self.count)
    }

    pub(super) fn set_pipelined(&mut self, is_pipelined: bool) {
        self.spent.iter_mut().for_each(|spent| spent.is_pipelined = is_pipelined && spent.vsync);
    }

    pub(super) fn set_idle(&mut self, seconds: f64) {
        self.spent.iter_mut().for_each(|spent| spent.idle = seconds as f32);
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
        if fastrand::Rng::with_seed(next.number ^ (u64::from(self.count) << 40)).f32() < share {
            self.drawn = next.drawn;
        }
        self.longest = self.longest.max(next.longest);
        if let (Some(own), Some(other)) = (&mut self.spent, next.spent) {
            blend(&mut own.waiting, other.waiting);
            blend(&mut own.cpu, other.cpu);
            blend(&mut own.working, other.working);
            blend(&mut own.kernels, other.kernels);
            blend(&mut own.transfers, other.transfers);
            blend(&mut own.outstanding, other.outstanding);
            blend(&mut own.run_queue, other.run_queue);
            blend(&mut own.paused, other.paused);
            blend(&mut own.compiling, other.compiling);
            blend(&mut own.idle, other.idle);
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
    /// The most of them that one record told of.
    pub batch: f32,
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
        self.batch = self.batch.max(next.batch);
        self.work += next.work;
        self.timed += next.timed;
        self.running += next.running;
        self.queued += next.queued;
    }
}
