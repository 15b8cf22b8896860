//! Builds frames, and each operation's usage, from a program's activity in order of time.

use std::sync::Arc;
use std::time::Duration;

use super::activity::{Activity, ActivityKind};
use super::boundary::Boundary;
use super::frame::{Frame, Spent, Usage};
use super::overlap::Overlap;
use super::pace::Pace;
use crate::model::{Span, Time};
use crate::timeline::histogram::COMMAND_BOUNDS;
use crate::timeline::{Histogram, OperationName, OperationTotals, Stats};

/// Without frames, usage is kept for stretches of this length.
const STRETCH: Duration = Duration::from_millis(10);
/// The weight of a frame's timing in the stand-in for frames that have none.
const SMOOTHING: f32 = 0.25;

/// Under Vulkan, kernels run within submissions, which are timed too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Alone,
    Submission,
    Inside,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub totals: Arc<OperationTotals>,
    pub nesting: Nesting,
    /// How many of the host's CPUs its device is; 0 for any other device.
    pub(super) cpus: u32,
    /// Such transfers share their totals with the device's own, which are an earlier operation.
    pub is_between_devices: bool,
    pub usage: Vec<Usage>,
    /// This process's part of the totals.
    pub own: Stats,
    /// Time outside waits from one launch to the next, while there are no frames to tell idleness from work.
    pub gaps: Histogram,
    /// In the frame that is still open.
    open: Option<Usage>,
    /// Stands in for frames in which no launch of it was timed.
    recent_seconds: Option<f32>,
    /// The program's host time at its latest launch, and at its last launch of an earlier stretch.
    host_at_launch: f64,
    host_at_earlier_launch: Option<f64>,
}

impl Operation {
    pub fn new(totals: Arc<OperationTotals>, cpus: u32, nesting: Nesting) -> Self {
        Self {
            totals,
            nesting,
            cpus,
            is_between_devices: false,
            usage: Vec::new(),
            own: Stats::new(Time(0)),
            gaps: Histogram::new(COMMAND_BOUNDS),
            open: None,
            recent_seconds: None,
            host_at_launch: 0.0,
            host_at_earlier_launch: None,
        }
    }

    /// Without what depends on how frames were cut.
    pub(super) fn uncut(&self) -> Self {
        Self {
            own: self.own.clone(),
            is_between_devices: self.is_between_devices,
            ..Self::new(self.totals.clone(), self.cpus, self.nesting)
        }
    }

    pub(in crate::timeline) fn update(&mut self, change: impl Fn(&mut Stats)) {
        change(&mut self.own);
        self.totals.update(change);
    }

    pub fn is_on_the_cpu(&self) -> bool {
        self.cpus > 0
    }

    pub fn name(&self) -> &OperationName {
        &self.totals.name
    }

    /// Files the open usage under `span`, and gives the device time that is not another operation's too.
    fn close(&mut self, span: Span, has_frames: bool) -> f32 {
        let Some(usage) = self.open.take() else { return 0.0 };
        self.usage.push(Usage { span, ..usage });
        let measured = (usage.timed > 0.0).then(|| usage.running / usage.timed);
        if let Some(seconds) = measured {
            self.recent_seconds =
                Some(self.recent_seconds.map_or(seconds, |recent| recent + (seconds - recent) * SMOOTHING));
        }
        if usage.launches == 0.0 {
            return 0.0;
        }
        if let Some(earlier) = self.host_at_earlier_launch.replace(self.host_at_launch).filter(|_| !has_frames) {
            self.gaps.observe((self.host_at_launch - earlier).max(0.0) / f64::from(usage.launches), 1);
        }
        if self.nesting == Nesting::Inside {
            return 0.0;
        }
        let overall = || self.own.duration.mean().map(|mean| mean as f32);
        measured.or(self.recent_seconds).or_else(overall).unwrap_or_default() * usage.launches
    }
}

#[derive(Clone, Debug, Default)]
pub struct FrameBuilder {
    boundary: Option<Boundary>,
    /// When the open frame or stretch began, and whether it is a frame.
    opened: Option<(Time, bool)>,
    newest: Time,
    last_wait_ended: Time,
    touched: Vec<u32>,
    /// Launches of the frame kernel since the frame began, and how many make the frame.
    frame_launches: u64,
    stride: u64,
    waiting: f64,
    cpu: f64,
    /// Of `cpu`, what is known not to be the submitters'.
    other_threads_cpu: f64,
    unspent: Unspent,
    run_queue: f64,
    /// The quota's pauses that no frame has taken yet. They are over by `pauses_end`.
    paused: f64,
    pauses_end: Time,
    compiling: f64,
    waiting_ever: f64,
    /// The time in which a timed kernel was queued or running, and when the last timed command ended.
    outstanding: f64,
    kernels_end: Time,
    commands_end: Time,
    overlap: Overlap,
    /// Of the latest present.
    vsync: bool,
    pub pace: Pace,
}

/// CPU time that is spread over the seconds to come.
#[derive(Clone, Copy, Debug, Default)]
struct Unspent {
    over: f64,
    cpu: f64,
    other_threads_cpu: f64,
}

impl FrameBuilder {
    pub fn boundary(&self) -> Option<&Boundary> {
        self.boundary.as_ref()
    }

    pub fn set_boundary(&mut self, boundary: Boundary) {
        self.boundary = Some(boundary);
    }

    pub fn drop_boundary(&mut self) {
        self.boundary = None;
        self.opened = self.opened.map(|(start, _)| (start, false));
    }

    pub fn add(&mut self, activity: Activity, operations: &mut [Operation], frames: &mut Vec<Frame>) {
        // A record that comes after its frame was closed counts in the open one.
        let (at, late) = (activity.at.max(self.newest), activity.at < self.newest);
        self.spend_cpu(at.seconds_since(self.newest));
        let (start, is_frame) = *self.opened.get_or_insert((at, false));
        if !is_frame && at.since(start) >= STRETCH && matches!(activity.kind, ActivityKind::Launches { .. }) {
            self.close(at, 0, operations, frames);
        }
        self.newest = at;
        match activity.kind {
            ActivityKind::Wait { seconds } => {
                self.waiting += f64::from(seconds);
                self.waiting_ever += f64::from(seconds);
                self.last_wait_ended = at;
            }
            ActivityKind::Cpu { seconds, submitters, over } => {
                self.spend_cpu(f64::INFINITY);
                let others = submitters.map_or(0.0, |own| (seconds - own).max(0.0));
                self.unspent = Unspent { over: over.into(), cpu: seconds.into(), other_threads_cpu: others.into() };
            }
            ActivityKind::RunQueue { seconds } => self.run_queue += f64::from(seconds),
            ActivityKind::Paused { seconds, over } => {
                self.paused += f64::from(seconds);
                self.pauses_end = activity.at + Duration::try_from_secs_f32(over).unwrap_or_default();
            }
            ActivityKind::Compilation { seconds } => self.compiling += f64::from(seconds),
            ActivityKind::Mark if self.boundary == Some(Boundary::Mark) && !late => {
                self.begin_frame(at, 1, operations, frames)
            }
            ActivityKind::Mark => {}
            ActivityKind::Present { vsync } => {
                self.vsync = vsync;
                if self.boundary == Some(Boundary::Present) && !late {
                    self.begin_frame(at, 1, operations, frames);
                }
            }
            ActivityKind::Launches { operation, exact, count, work } => {
                let Some(marker) = self.boundary.as_ref().and_then(|boundary| boundary.marker(operation)) else {
                    return self.launch(operation, at, count as f32, work, operations);
                };
                let stride = self.stride.max(1);
                self.frame_launches += u64::from(count);
                if !exact || late || (is_frame && self.frame_launches < stride) {
                    return self.launch(operation, at, count as f32, work, operations);
                }
                // Only the last of them begins the new frame.
                let each = work / count.max(1) as f32;
                if count > 1 {
                    self.launch(operation, at, (count - 1) as f32, work - each, operations);
                }
                let ended = u32::try_from(self.frame_launches / stride).unwrap_or(u32::MAX);
                self.frame_launches = if is_frame { self.frame_launches % stride } else { 0 };
                self.stride = marker.launches.into();
                self.begin_frame(at, ended, operations, frames);
                self.launch(operation, at, 1.0, each, operations);
            }
            ActivityKind::Timing { operation, weight, running, queued } => {
                let end = at + Duration::try_from_secs_f32(queued + running).unwrap_or_default();
                self.commands_end = self.commands_end.max(end);
                if operations[operation as usize].name().is_kernel() {
                    self.outstanding += end.since(self.kernels_end.max(at)).as_secs_f64();
                    self.kernels_end = self.kernels_end.max(end);
                }
                let usage = self.open_usage(operation, operations);
                usage.timed += weight;
                usage.running += weight * running;
                usage.queued += weight * queued;
            }
        }
    }

    /// The last frame has no launch after it, so it ends with the program's last wait, or else its last command.
    pub fn finish(&mut self, operations: &mut [Operation], frames: &mut Vec<Frame>) {
        self.spend_cpu(f64::INFINITY);
        let last = match (&self.boundary, self.opened) {
            (Some(Boundary::Launches(_)), Some((start, true))) => {
                [self.last_wait_ended, self.commands_end].into_iter().find(|&end| end > start)
            }
            _ => None,
        };
        let complete = last.map_or(0, |_| (self.frame_launches + 1) / self.stride.max(1));
        let end = last.filter(|_| complete > 0).unwrap_or(self.newest);
        self.close(end, u32::try_from(complete).unwrap_or(u32::MAX), operations, frames);
    }

    fn spend_cpu(&mut self, elapsed: f64) {
        let Unspent { over, cpu, other_threads_cpu } = self.unspent;
        let left = if elapsed < over { 1.0 - elapsed / over } else { 0.0 };
        self.cpu += cpu * (1.0 - left);
        self.other_threads_cpu += other_threads_cpu * (1.0 - left);
        self.unspent = Unspent { over: over * left, cpu: cpu * left, other_threads_cpu: other_threads_cpu * left };
    }

    fn begin_frame(&mut self, at: Time, ended: u32, operations: &mut [Operation], frames: &mut Vec<Frame>) {
        let was_frame = self.opened.is_some_and(|(_, is_frame)| is_frame);
        self.close(at, if was_frame { ended } else { 0 }, operations, frames);
        self.opened = Some((at, true));
    }

    fn open_usage<'a>(&mut self, index: u32, operations: &'a mut [Operation]) -> &'a mut Usage {
        operations[index as usize].open.get_or_insert_with(|| {
            self.touched.push(index);
            Usage::default()
        })
    }

    fn launch(&mut self, index: u32, at: Time, count: f32, work: f32, operations: &mut [Operation]) {
        let usage = self.open_usage(index, operations);
        usage.launches += count;
        usage.batch = usage.batch.max(count);
        usage.work += work;
        operations[index as usize].host_at_launch = at.seconds_since(Time(0)) - self.waiting_ever;
    }

    /// Closes what is open as `count` frames, or as a mere stretch if that is 0.
    fn close(&mut self, end: Time, count: u32, operations: &mut [Operation], frames: &mut Vec<Frame>) {
        let Some((start, _)) = self.opened.replace((end, false)) else { return };
        let span = Span::new(start, end);
        let (mut kernels, mut transfers, mut on_cpu, mut cpus) = (0.0, 0.0, 0.0, 0);
        for index in self.touched.drain(..) {
            let operation = &mut operations[index as usize];
            let seconds = operation.close(span, !frames.is_empty());
            *(if operation.name().is_kernel() { &mut kernels } else { &mut transfers }) += seconds;
            on_cpu += if operation.is_on_the_cpu() { f64::from(seconds) } else { 0.0 };
            cpus = cpus.max(operation.cpus);
        }
        let waiting = self.waiting.min(span.seconds());
        // Waits that were reported together may belong partly to the next frame.
        self.waiting =
            if count > 0 { (self.waiting - waiting).min(span.seconds().max(STRETCH.as_secs_f64())) } else { 0.0 };
        // Commands that a CPU device ran outside the waits kept one of the driver's threads busy, or up to all.
        let unawaited = (on_cpu - waiting).max(0.0);
        let drivers = std::mem::take(&mut self.other_threads_cpu).min(unawaited * f64::from(cpus)).max(unawaited);
        let compiling = std::mem::take(&mut self.compiling).min(span.seconds() - waiting);
        let cpu = (std::mem::take(&mut self.cpu) - drivers - compiling).max(0.0);
        let [outstanding, run_queue] = [&mut self.outstanding, &mut self.run_queue].map(std::mem::take);
        if count > 0 && end > start {
            let each = |seconds: f64| (seconds / f64::from(count)) as f32;
            let spent = Spent {
                waiting: each(waiting),
                cpu: each(cpu),
                working: self.overlap.working(each(span.seconds() - waiting - compiling).into(), each(cpu).into())
                    as f32,
                kernels: each(kernels.into()),
                transfers: each(transfers.into()),
                outstanding: each(outstanding),
                run_queue: each(run_queue),
                paused: 0.0,
                compiling: each(compiling),
                idle: 0.0,
                vsync: self.vsync,
                is_pipelined: false,
            };
            let mut frame = Frame::after(frames, count, span, each(span.seconds()), Some(spent));
            self.paused = frame.take_pause(self.paused);
            frames.push(frame);
            self.pace.update(frames);
        }
        self.paused = self.paused.clamp(0.0, self.pauses_end.since(end).as_secs_f64());
    }
}
