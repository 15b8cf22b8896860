//! Puts a whole report together.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{
    Activity, Bound, FrameSummary, Note, Report, Shift, Slowdown, hardware, hitches, kernels, slowdowns, throttles,
};
use crate::model::WallClock;
use crate::timeline::{App, Frame, History, Join, Pace, Phase, Program, frame_kernels};

/// An hour is then searched at under half a second a block, in a fraction of a second.
const BLOCKS: usize = 8192;
/// Nobody reads further.
const MOST_SLOWDOWNS: usize = 10;
const MOST_HITCHES: usize = 20;
/// Two slowdowns whose levels differ by less than this share of their size are one that came back.
const SAME_LEVEL: f64 = 1.0 / 3.0;
/// Of a frame's work. A host that is busy for this much sets the rate, however much runs on several queues meanwhile.
const NEVER_WAITS: f64 = 0.95;
/// Against a display's period: frames that come this much more slowly are not bound by it.
const MISSED_REFRESHES: f64 = 1.25;

/// What a report is about. It is a copy, so that a live timeline is not held up by the analysis.
pub struct Subject {
    pub history: History,
    /// The one whose frames are analysed.
    pub program: Option<Program>,
    /// Those whose totals the tables show. With none, they show the program alone.
    pub apps: Vec<Arc<App>>,
    pub frame_kernel: Option<String>,
    /// `None` where the input has no date.
    pub clock: Option<WallClock>,
    pub notes: Vec<Note>,
}

impl Subject {
    pub fn explain(&self) -> Report {
        let join = Join::new(&self.history);
        let program = self.program.as_ref();
        let (kernels, transfers) = kernels::summaries(&self.apps, program, &self.history);
        let unused = self
            .frame_kernel
            .clone()
            .filter(|text| frame_kernels(text).all(|(name, _)| kernels.iter().all(|kernel| kernel.name != name)));
        let mut lost_records = BTreeMap::<_, u64>::new();
        let own_losses = program.filter(|_| self.apps.is_empty()).map(|program| program.losses.clone());
        for (reason, count) in
            self.apps.iter().map(|app| app.losses.lock().clone()).chain(own_losses).flatten().filter(|loss| loss.1 > 0)
        {
            let total = lost_records.entry(reason.name()).or_default();
            *total = total.saturating_add(count);
        }
        // A program on another machine has a clock of its own.
        let start = program.and_then(Program::span).map(|span| span.start).filter(|&start| self.history.covers(start));
        let mut long = program.map(|program| hitches::find(program, 0..program.frames().len())).unwrap_or_default();
        let frames = FrameSummary { hitch_count: long.len(), ..program.map(frame_summary).unwrap_or_default() };
        long.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        long.truncate(MOST_HITCHES);
        let doubt = program.is_some_and(Program::frames_are_in_doubt).then_some(Note::FramesInDoubt);
        let notices = program.into_iter().flat_map(|program| program.notices.iter().cloned().map(Note::Input));
        let slowdowns =
            largest_first(program.map(|program| slowdowns::find(&join, program, BLOCKS)).unwrap_or_default());
        // For a while, a slowdown is both remembered and found.
        let is_told = |note: &Note| {
            let mut lasting = slowdowns.iter().filter(|each| each.ongoing && each.is_of_all_frames());
            matches!(note, Note::StillSlower(old) if lasting.any(|each| each.before_seconds < old.work.before.midpoint(old.work.after)))
        };
        let notes: Vec<Note> = self.notes.iter().filter(|note| !is_told(note)).cloned().collect();
        Report {
            app: program.map(|program| program.app.name.to_string()),
            owner: program.map(|program| program.owner.clone()).unwrap_or_default(),
            started_at: self.clock.zip(start).map(|(clock, start)| clock.date_of(start)),
            simulated: self.history.is_simulated(),
            from_saved_log: false,
            frames,
            kernels,
            transfers,
            slowdowns,
            hitches: program.map(|program| hitches::explain(&join, program, &long)).unwrap_or_default(),
            throttles: program.map(|program| throttles::summaries(&join, program)).unwrap_or_default(),
            activity: program.map(|program| Activity::of_run(&join, program)).unwrap_or_default(),
            unreadable: program.map(|program| hardware::unreadable(&join, program)).unwrap_or_default(),
            lost_records,
            notes: unused
                .map(Note::FrameKernelNeverLaunched)
                .into_iter()
                .chain(doubt)
                .chain(notices)
                .chain(notes)
                .collect(),
        }
    }
}

fn frame_summary(program: &Program) -> FrameSummary {
    let frames = program.frames();
    let [p50_seconds, p99_seconds, p999_seconds] = Frame::quantiles(frames, [0.5, 0.99, 0.999]);
    let mean = |value: &dyn Fn(&Frame) -> Option<f64>| Frame::mean(frames, value);
    let phase = |phase: Phase| mean(&|frame| frame.phase(phase));
    let (work, idle) = (mean(&|frame| Some(frame.work())), phase(Phase::Idle));
    let (pace_seconds, vsync) = (program.pace().seconds(), matches!(program.pace(), Pace::Vsync { .. }));
    let interval = |frames: &[Frame]| Frame::mean(frames, |frame| Some(frame.duration())).unwrap_or(0.0);
    let bound_by = || {
        let host = phase(Phase::HostWork)? + phase(Phase::HostBlocked)?;
        // The phases have only the device's time that the host waited through.
        let device_is_longer = mean(&|frame| Some(frame.host_and_device()?.1))? > host && host < NEVER_WAITS * work?;
        let holds = |pace: f64| {
            let felt = |value: fn(&Frame) -> f64| mean(&|frame| Some(value(frame).min(slowdowns::LONGEST_MISS * pace)));
            felt(Frame::work) < Some(pace) && !(vsync && felt(Frame::duration) > Some(MISSED_REFRESHES * pace))
        };
        Some(match (program.pace(), pace_seconds) {
            (Pace::OnDemand, _) => Bound::Demand,
            (_, Some(pace)) if idle? > 0.0 && holds(pace) => Bound::Pace,
            _ if host > work? / 2.0 && !device_is_longer => Bound::Host,
            _ => Bound::Device,
        })
    };
    FrameSummary {
        count: frames.iter().map(|frame| u64::from(frame.count)).sum(),
        source: program.frame_source().cloned(),
        seconds: program.span().map_or(0.0, |span| span.seconds()),
        mean_seconds: mean(&|frame| Some(frame.duration())),
        p50_seconds,
        p99_seconds,
        p999_seconds,
        max_seconds: frames.iter().map(Frame::longest).reduce(f64::max),
        low_1_percent_fps: Frame::low(frames, 100),
        low_0_1_percent_fps: Frame::low(frames, 1000),
        work_seconds: work,
        bound_by: bound_by(),
        pace_seconds,
        vsync,
        thirds: Shift {
            before: interval(&frames[..frames.len() / 3]),
            after: interval(&frames[frames.len() * 2 / 3..]),
        },
        hitch_count: 0,
        phase_seconds: Phase::ALL.into_iter().filter_map(|each| Some((each.name(), phase(each)?))).collect(),
    }
}

/// A slowdown that keeps coming back is told once, by its first time.
fn largest_first(in_order: Vec<Slowdown>) -> Vec<Slowdown> {
    let mut distinct: Vec<Slowdown> = Vec::new();
    for slowdown in in_order {
        let near = |a: f64, b: f64| (a - b).abs() <= slowdown.added_seconds() * SAME_LEVEL;
        let repeats = |known: &&mut Slowdown| {
            (known.shape, &known.kernel, known.causes[0].cause)
                == (slowdown.shape, &slowdown.kernel, slowdown.causes[0].cause)
                && near(known.before_seconds, slowdown.before_seconds)
                && near(known.after_seconds, slowdown.after_seconds)
        };
        match distinct.iter_mut().find(repeats) {
            Some(known) => {
                known.occurrences += 1;
                (known.last_frame, known.ongoing) = (slowdown.last_frame, slowdown.ongoing);
            }
            None => distinct.push(slowdown),
        }
    }
    // Beside a lasting slowdown, spikes cost only the frames that have them.
    let lasting = distinct.iter().filter(|each| each.is_of_all_frames());
    let lasting: Vec<_> = lasting.map(|each| each.first_frame..=each.last_frame).collect();
    let size = |slowdown: &Slowdown| {
        let is_within = lasting
            .iter()
            .any(|frames| *frames.start() <= slowdown.last_frame && slowdown.first_frame <= *frames.end());
        slowdown.added_seconds() * if is_within { slowdown.slow_share } else { 1.0 }
    };
    distinct.sort_by(|a, b| size(b).total_cmp(&size(a)));
    distinct.truncate(MOST_SLOWDOWNS);
    distinct
}
