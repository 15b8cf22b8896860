//! Tells the GPU's side from the CPU's, for a log that says how long each was busy with a frame.

use std::time::Duration;

use super::causes::{CpuSuspects, DeviceSuspects};
use super::comparison::Comparison;
use super::side::Side;
use super::suspect::{CPU, Findings, Suspect};
use crate::explain::{Busy, Cause, Evidence, Part, Shape, Shift};
use crate::model::{FrameLog, SYSTEM, Span, quantities as q};
use crate::timeline::{FrameSource, Track};

const GPU: &str = "gpu";
/// What is busy for this share of a frame sets its length.
const FILLS_THE_FRAME: f64 = 0.85;
/// Busy times wander by less.
const GREW: f64 = 1.1;
/// Of the frame's growth: the CPU's must be this much to explain it.
const MOST_OF_THE_RISE: f64 = 0.5;
/// The CPU runs this many frames ahead, so a long frame on the GPU holds up a later `Present()`.
const FRAMES_IN_FLIGHT: f64 = 3.0;

/// `None`, with nothing charged, if the log does not say.
pub fn attribute(comparison: &Comparison, cpu_suspects: &CpuSuspects, findings: &mut Findings) -> Option<()> {
    comparison.program.frame_source().filter(|source| **source == FrameSource::Log(FrameLog::PresentMon))?;
    let history = comparison.join.history;
    let track = |device| history.track(&q::DEVICE_APP_BUSY, [&comparison.program.app.name, device, FrameLog::ENGINE]);
    let (frame, device) = (comparison.of(|side| side.interval), DeviceSuspects::find(comparison, GPU));
    let a_frame = |share: Shift| Shift { before: share.before * frame.before, after: share.after * frame.after };
    let cpu = track(CPU).and_then(|track| comparison.mean(track)).map(a_frame);
    let gpu = match (track(GPU), comparison.shape) {
        (Some(track), Shape::Spikes) => in_flight(track, &comparison.before, &comparison.after)?,
        (Some(track), _) => a_frame(comparison.mean(track)?),
        // The load is read too seldom to say anything of single frames.
        (None, Shape::Spikes) => return None,
        (None, _) => a_frame(device.load?),
    };
    let gpu_busy = Evidence::Busy(Busy::Gpu { seconds: gpu, from_load: track(GPU).is_none() });
    let cpu_busy = cpu.map(|seconds| Evidence::Busy(Busy::Cpu { seconds }));

    // A GPU that waits for the CPU is clocked down, and then takes longer through no fault of its own.
    let governor = device.slower.as_ref().filter(|suspect| suspect.cause == Cause::Governor);
    let needed = gpu.after / governor.map_or(1.0, |governor| governor.factor);
    let outgrew_the_frame = needed >= GREW * gpu.before && needed >= FILLS_THE_FRAME * frame.before;
    let cpu_grew = cpu.is_some_and(|cpu| cpu.rise() >= MOST_OF_THE_RISE * frame.rise());
    let missed_vsync = outgrew_the_frame && cpu.is_some_and(|cpu| cpu.after < FILLS_THE_FRAME * frame.before);

    let unexplained =
        |component, why| Suspect::new(Cause::Unexplained, component, gpu_busy.clone()).and([Evidence::Busy(why)]);
    let (suspects, growth, rest) = if gpu.after >= FILLS_THE_FRAME * frame.after || missed_vsync {
        let rest = match history.track(&q::DEVICE_FREQUENCY, [GPU, "core"]) {
            Some(_) => Suspect::new(Cause::KernelWork, GPU, gpu_busy.clone())
                .and(device.slower.is_none().then_some(Evidence::ClockHeld)),
            None => unexplained(GPU, Busy::ClockNotLogged),
        };
        (Vec::from_iter(device.slower.map(|slower| as_logged(comparison, slower))), gpu.factor(), rest)
    } else if outgrew_the_frame {
        (Vec::new(), frame.factor(), unexplained(SYSTEM, Busy::BothGrew).and(cpu_busy))
    } else if let Some(cpu_busy) = cpu_busy.clone().filter(|_| cpu_grew) {
        let rest =
            Suspect::new(Cause::HostWork, CPU, cpu_busy).and([gpu_busy.clone(), Evidence::Busy(Busy::GpuKeptUp)]);
        (cpu_suspects.slower.clone(), frame.factor(), rest)
    } else if cpu.is_some() {
        (Vec::new(), frame.factor(), unexplained(SYSTEM, Busy::NeitherGrew).and(cpu_busy))
    } else {
        (cpu_suspects.slower.clone(), frame.factor(), unexplained(CPU, Busy::GpuKeptUp))
    };
    let suspects: Vec<_> = suspects.into_iter().map(|suspect| suspect.and([gpu_busy.clone()])).collect();
    let left = findings.share(&suspects, &Part::WholeFrame, frame.rise(), growth);
    findings.charge(&rest, &Part::WholeFrame, left);
    Some(())
}

/// A log cannot vouch that no limit held a busy GPU's clock down.
fn as_logged(comparison: &Comparison, slower: Suspect) -> Suspect {
    match slower.evidence.first() {
        Some(Evidence::Governor { fall, idle_share: None, .. }) => {
            Suspect::unthrottled(comparison, GPU, fall.clone(), false)
                .and(comparison.temperature(GPU))
                .at_most(slower.factor)
        }
        _ => slower,
    }
}

/// The GPU's seconds a frame, where long frames are given what the frames just before them took beyond the usual.
fn in_flight(busy: &Track, usual: &Side, long: &Side) -> Option<Shift> {
    let lead = Duration::try_from_secs_f64(FRAMES_IN_FLIGHT * usual.interval).ok()?;
    let share = busy.mean(&usual.spans)?;
    let seconds = |span: &Span| {
        let steps = busy.steps(Span::new(span.start - lead, span.end));
        steps.map(|(part, share)| part.seconds() * share).sum::<f64>() - share * lead.as_secs_f64()
    };
    let after = long.spans.iter().map(seconds).sum::<f64>().max(0.0) * long.interval / long.elapsed();
    after.is_finite().then_some(Shift { before: share * usual.interval, after })
}
