//! The programs' part of a status.

use std::time::Duration;

use super::{KernelStatus, ProgramStatus};
use crate::explain::{KernelSummary, Subject};
use crate::exporter::Exporter;
use crate::model::{Selector, Span, within};
use crate::report::severity::Severity;
use crate::report::verdict;
use crate::timeline::Frame;

const MOST_PROGRAMS: usize = 16;
const MOST_KERNELS: usize = 20;
const STEP: Duration = Duration::from_millis(500);
const STEPS: u32 = 240;
/// The frames of this long give the frame time now.
const LATEST: Duration = Duration::from_secs(1);
/// Frames have stopped when none has come for this long, and for three of the last.
const STOPPED_SECONDS: f64 = 5.0;

/// With how many were left out.
pub fn read(exporter: &Exporter) -> (Vec<ProgramStatus>, usize) {
    let mut programs = exporter.map_subjects(&Selector::default(), of_subject);
    programs.sort_by(|a, b| a.0.worst_first(&b.0));
    let left_out = programs.len().saturating_sub(MOST_PROGRAMS);
    (programs.into_iter().take(MOST_PROGRAMS).map(|(_, status)| status).collect(), left_out)
}

fn of_subject(subject: &Subject) -> Option<(Severity, ProgramStatus)> {
    let (program, report) = (subject.program.as_ref()?, subject.explain());
    let (frames, ended) = (program.frames(), program.ended.is_some());
    let end = frames.last().map(|last| last.span.end).unwrap_or_default();
    let between = |from, to| within(frames, Span::new(end - from, end - to)).map(|(frame, _)| frame);
    let latest = Frame::mean(between(LATEST, Duration::ZERO), |frame| Some(frame.duration()));
    let quiet = if subject.history.covers(end) { subject.history.newest().seconds_since(end) } else { 0.0 };
    let longest = |step: u32| between(STEP * (step + 1), STEP * step).map(Frame::longest).reduce(f64::max);
    let lasting = report.lasting_slowdown();
    let seconds = |kernel: &KernelSummary| Some(kernel.mean_seconds? * kernel.launches as f64);
    let whole: f64 = report.kernels.iter().filter_map(seconds).sum();
    let kernel = |kernel: &KernelSummary| KernelStatus {
        name: kernel.name.clone(),
        share: seconds(kernel).filter(|_| whole > 0.0).map(|seconds| seconds / whole),
        launches: kernel.launches,
        mean_seconds: kernel.mean_seconds,
        p99_seconds: kernel.p99_seconds,
    };
    let status = ProgramStatus {
        app: program.app.name.to_string(),
        owner: program.owner.clone(),
        ended,
        frame_seconds: latest.filter(|seconds| !ended && quiet < STOPPED_SECONDS.max(3.0 * seconds)),
        p99_seconds: report.frames.p99_seconds,
        hitches: report.frames.hitch_count,
        recent_seconds: (0..STEPS).rev().filter_map(longest).collect(),
        slowed_by: report.slowed_by().map(|cause| cause.name().into()),
        verdict: lasting
            .map_or_else(|| verdict::of_report(&report), |slowdown| verdict::of_slowdown(&report, slowdown)),
        kernels: report.kernels.iter().take(MOST_KERNELS).map(kernel).collect(),
    };
    Some((Severity::of(&report, subject), status))
}
