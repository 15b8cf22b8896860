//! The sentences that the text and the page share.

use super::words::{alternatives, count, duration, list, moment, percent};
use super::{advice, evidence};
use crate::explain::{
    Bound, Cause, FrameSummary, Hitch, Measure, Note, OldSlowdown, Report, Shape, Slowdown, Spread, SpreadPlace,
};
use crate::timeline::{FrameSource, Phase};

/// Intervals within this factor of the pace have lost only the odd frame.
const PACE_HELD: f64 = 1.03;
/// Random arrivals move a mean interval by less.
const THINNED_OUT: f64 = 1.5;
const HITCHES_TOLD: usize = 3;
/// Of a kernel's usual time: a wider spread is not the clock's or the timer's.
const WANDERING: f64 = 0.5;
const LEAST_WANDER_SECONDS: f64 = 20e-6;

pub const SIMULATED: &str = "This run is simulated: no real hardware was measured.";

/// Frames count from 1 here, as people count them.
pub fn headline(report: &Report, slowdown: &Slowdown) -> String {
    let (before, after) = (duration(slowdown.before_seconds), duration(slowdown.after_seconds));
    let (subject, verb) = match (&slowdown.kernel, slowdown.measure) {
        (Some(name), _) => (format!("The kernel {name}"), "slowed"),
        (None, Measure::Work) => ("The work in a frame".into(), "grew"),
        (None, _) => ("Frames".into(), "slowed"),
    };
    let unit = evidence::unit(slowdown);
    let onset = format!("{unit} {} ({} in)", slowdown.first_frame + 1, moment(slowdown.at_seconds));
    let last = slowdown.last_frame + 1;
    let ending = match (slowdown.occurrences, slowdown.ongoing) {
        (1, true) => String::new(),
        (1, false) => format!(", until {unit} {last}"),
        (times, _) => format!(", the first of {times} times"),
    };
    let change = match slowdown.shape {
        Shape::Step => format!("{subject} {verb} from {before} to {after} at {onset}{ending}."),
        Shape::Drift => format!("{subject} {verb} gradually from {before} to {after}, starting at {onset}{ending}."),
        Shape::Spikes => {
            let every = (last - slowdown.first_frame) as f64 / (slowdown.occurrences.max(2) - 1) as f64;
            let (times, units) = (slowdown.occurrences, if slowdown.kernel.is_some() { "launches" } else { "frames" });
            format!(
                "{subject} spiked from {before} to {after} {times} times, about every {every:.0} {units} from {onset}."
            )
        }
    };
    match report.frames.pace_seconds.filter(|_| slowdown.measure == Measure::Work) {
        Some(pace) if slowdown.felt_interval < pace * PACE_HELD => format!("{change} It still holds {}.", rate(pace)),
        Some(pace) if slowdown.shape != Shape::Spikes => {
            format!(
                "{change} It fell from {} to {}.",
                rate(slowdown.interval.before.max(pace)),
                rate(slowdown.felt_interval)
            )
        }
        _ if slowdown.kernel.is_some()
            && report.frames.count > 0
            && report.slowdowns.iter().all(|each| each.kernel.is_some()) =>
        {
            format!("{change} No slowdown of whole frames was found.")
        }
        _ => change,
    }
}

fn rate(interval: f64) -> String {
    format!("{} fps", count(if interval < 0.1 { interval.recip().round() } else { interval.recip() }))
}

pub fn hitch(hitch: &Hitch) -> String {
    let (number, at) = (hitch.frame + 1, moment(hitch.at_seconds));
    let (seconds, usual) = (duration(hitch.seconds), duration(hitch.usual_seconds));
    let why = hitch.causes.first().map_or(String::new(), |finding| {
        format!(
            " {} ({}): {}",
            evidence::parts(finding),
            finding.cause.name(),
            evidence::sentences(finding, "frame")[0]
        )
    });
    format!("Frame {number} ({at} in) took {seconds}, against a usual {usual}.{why}")
}

/// The longest hitches, each in a sentence or a few.
pub fn hitches(report: &Report) -> Vec<String> {
    let rest = report.frames.hitch_count.saturating_sub(HITCHES_TOLD);
    let rest = (rest > 0).then(|| format!("Shorter hitches: {rest} more; the JSON report lists the longest."));
    report.hitches.iter().take(HITCHES_TOLD).map(hitch).chain(rest).collect()
}

/// The costliest kernel, if its time on the device wanders widely.
pub fn wandering(report: &Report) -> Option<String> {
    let kernel = report.kernels.first().filter(|kernel| !kernel.is_of_several_shapes)?;
    let (spread, usual) = (kernel.spread?.device_seconds, kernel.p50_seconds?);
    (spread >= (WANDERING * usual).max(LEAST_WANDER_SECONDS)).then(|| {
        let at = |share| duration(kernel.durations.quantile(share).unwrap_or(usual));
        let how = match spread < 2.0 * usual {
            true => format!("by ±{} around {}", percent(spread / 2.0 / usual), duration(usual)),
            false => format!("between {} and {}", at(0.05), at(0.95)),
        };
        format!("the kernel {} wanders {how}, on the device itself", kernel.name)
    })
}

/// The verdict when there is no slowdown to lead with.
pub fn all_clear(report: &Report) -> String {
    if let Some(OldSlowdown { age_seconds, work, cause }) = report.old_slowdown() {
        let (ago, before, after) = (moment(*age_seconds), duration(work.before), duration(work.after));
        let cause = cause.name();
        return format!("Frames slowed {ago} ago ({cause}), and are still slow: {after} of work, against {before}.");
    }
    let throttled = report.throttles.iter().any(|throttle| throttle.throughout);
    let (wandering, thirds) = (wandering(report), report.frames.thirds);
    let hitched = (report.frames.hitch_count > 0).then(|| format!("{} of them hitched", report.frames.hitch_count));
    let unsteady: Vec<String> = hitched.into_iter().chain(wandering.clone()).collect();
    match (report.frames.count, report.kernels.is_empty()) {
        (0, true) => "No kernel was launched, so there is nothing to explain.".into(),
        (0, false) if report.kernels.iter().all(|kernel| kernel.timed == 0) => {
            "No kernel was timed and no frames were found, so a slowdown would not show.".into()
        }
        _ if throttled => {
            "Nothing got slower, but the run was throttled nearly throughout, so it may have been slow from the start."
                .into()
        }
        (0, false) if wandering.is_some() => format!("No kernel got lastingly slower, but {}.", list(&unsteady)),
        (0, false) => "No kernel got lastingly slower.".into(),
        (..20, _) => "Too few frames to tell a slowdown from noise.".into(),
        _ if report.frames.bound_by == Some(Bound::Demand) && thirds.factor() >= THINNED_OUT => format!(
            "The work in a frame did not grow, but frames came less often: from {} to {}. Look at what sends the program its input.",
            rate(thirds.before),
            rate(thirds.after)
        ),
        _ if !unsteady.is_empty() => format!("Frames did not get lastingly slower, but {}.", list(&unsteady)),
        _ => "Frames did not get lastingly slower.".into(),
    }
}

pub struct Remark {
    pub sentence: String,
    pub advice: Option<&'static str>,
}

/// What the slowdowns leave unsaid about throttles.
pub fn throttle_remarks(report: &Report) -> impl Iterator<Item = Remark> {
    report.throttles.iter().take(4).filter_map(|throttle| {
        let (cause, facts) = (Cause::Throttle(throttle.reason), evidence::of_throttle(throttle));
        let mut findings = report.slowdowns.iter().flat_map(|slowdown| &slowdown.causes);
        let blamed = findings.any(|finding| finding.cause == cause && finding.component == throttle.component);
        let throughout = |evidence: &str| format!("Throttled nearly throughout ({}): {evidence}", cause.name());
        let (sentence, advice) = match (throttle.throughout, blamed) {
            (true, true) => (throughout(&facts[0]), None),
            (true, false) => (throughout(&facts.join(" ")), Some(advice(report, cause))),
            (false, false) => (format!("{} No slowdown was traced to it.", facts[0]), None),
            (false, true) => return None,
        };
        Some(Remark { sentence, advice })
    })
}

/// How many frames there were, how long they took and how they were found.
pub fn frames(frames: &FrameSummary) -> String {
    let (Some(source), Some(p50), Some(p99)) = (&frames.source, frames.p50_seconds, frames.p99_seconds) else {
        return "The launches have no repeating pattern of 0.2 ms or more, so each kernel's own times were analysed. \
                Name a kernel with --frame-kernel, or mark frames with accel_frame.h."
            .into();
    };
    let source = match source {
        FrameSource::Kernel { name, launches, inferred } => {
            let each = if *launches == 1 { "at each launch".into() } else { format!("every {launches} launches") };
            format!(
                "A frame begins {each} of {name}{}",
                if *inferred { " (inferred; --frame-kernel overrides it)" } else { "" }
            )
        }
        FrameSource::Transfer { direction, kernel } => {
            format!(
                "A frame begins with the {direction} before each run of {kernel} (inferred; --frame-kernel overrides it)"
            )
        }
        FrameSource::Marks => "The program marked its own frames".into(),
        FrameSource::Present => format!("A frame ends at each present{}", lows(frames)),
        FrameSource::Range(prefix) => format!("A frame is each range whose name starts with {prefix}"),
        FrameSource::Log(log) => format!("They come from a {} log", log.name()),
    };
    format!(
        "{} frames in {}: p50 {}, p99 {}, longest {}. {source}.",
        frames.count,
        moment(frames.seconds),
        duration(p50),
        duration(p99),
        duration(frames.max_seconds.unwrap_or(p99))
    )
}

fn lows(frames: &FrameSummary) -> String {
    let fps = |fps: f64| rate(fps.recip());
    let Some((mean, low)) = frames.mean_seconds.zip(frames.low_1_percent_fps) else { return String::new() };
    let lowest = frames.low_0_1_percent_fps.map(|low| format!(" and a 0.1 % low of {}", fps(low)));
    format!(". That is {}, with a 1 % low of {}{}", rate(mean), fps(low), lowest.unwrap_or_default())
}

pub fn phase(phase: Phase) -> &'static str {
    match phase {
        Phase::HostWork => "CPU work",
        Phase::HostBlocked => "host not running",
        Phase::Kernels => "kernels",
        Phase::Transfers => "transfers",
        Phase::Queueing => "queueing",
        Phase::Idle => "idle",
        Phase::Compilation => "compiling",
    }
}

pub fn mean_frame(frames: &FrameSummary) -> Option<String> {
    let whole = frames.mean_seconds?;
    let part = |each: Phase| {
        let seconds = *frames.phase_seconds.get(each.name()).filter(|&&seconds| seconds >= whole / 200.0)?;
        // A game's submissions are mostly draws.
        let draws = each == Phase::Kernels && frames.source == Some(FrameSource::Present);
        Some(format!("{} {}", duration(seconds), if draws { "GPU work" } else { phase(each) }))
    };
    let parts: Vec<String> = Phase::ALL.into_iter().filter_map(part).collect();
    let idle = match (frames.pace_seconds, frames.bound_by) {
        (Some(pace), Some(Bound::Pace)) if frames.vsync => format!(" It is bound by vsync, at {}.", rate(pace)),
        (pace, Some(bound @ (Bound::Host | Bound::Device))) if frames.source == Some(FrameSource::Present) => {
            let missed = pace.map(|pace| format!(", and misses its pace of {}", rate(pace)));
            format!(
                " It is bound by the {}{}.",
                if bound == Bound::Host { "CPU" } else { "GPU" },
                missed.unwrap_or_default()
            )
        }
        (Some(pace), _) => format!(" It is paced at {}.", rate(pace)),
        (_, Some(Bound::Demand)) => {
            " Its gaps were irregular from the start, so they are taken for waiting on requests; \
            if they are waits for input that is slow, that is not seen."
                .into()
        }
        _ => String::new(),
    };
    (!parts.is_empty()).then(|| format!("The mean frame is {}.{idle}", list(&parts)))
}

/// Where a kernel's spread lies, and how wide it is.
pub fn spread(spread: &Spread) -> String {
    let device = duration(spread.device_seconds);
    match spread.mostly {
        SpreadPlace::Steady => "steady".into(),
        SpreadPlace::Device => format!("device, {device}"),
        SpreadPlace::Queueing => format!("queueing, {} (device {device})", duration(spread.queueing_seconds)),
        SpreadPlace::Host => format!("host, {} (device {device})", duration(spread.host_seconds)),
    }
}

pub const SPREAD_KEY: &str = "Spread says what varies most from launch to launch (p95 less p5): \
    the time on the device, the time in the queue, or the host's time between launches.";

pub const TOO_SHORT_KEY: &str = "Too short means that the few µs which timing adds are much of that kernel's time. \
    A change in it is real; for a CUDA kernel's true time, use --cuda-timing cupti.";

pub fn notes(report: &Report) -> Vec<String> {
    let sentence = |note: &Note| match note {
        Note::StillSlower(_) => "A slowdown that still lasts began too long ago for this report. \
            If incidents are kept, /incidents has its evidence."
            .into(),
        Note::FrameKernelNeverLaunched(name) => {
            format!(
                "No kernel named {name} was launched, so --frame-kernel had no effect. It takes a whole name, as in --json."
            )
        }
        Note::FrameRangeNeverSeen(prefix) => format!(
            "No NVTX range whose name starts with {prefix} was seen, nor any such Vulkan debug label, so --frame-range \
             had no effect. No range is seen while another tool has NVTX_INJECTION64_PATH."
        ),
        Note::FramesInDoubt => "The launches do not repeat clearly, so these frames are a guess. \
            --frame-kernel NAME:N says that a frame is N launches of that kernel."
            .into(),
        Note::RecordingDamaged => {
            "The recording was cut short or damaged; this is the report of what came before.".into()
        }
        Note::EntriesSkipped { count, exporter_version } => format!(
            "{count} of the recording's entries were passed over; accel-exporter {exporter_version} made it, and reads them all."
        ),
        Note::Input(text) => text.clone(),
    };
    report.notes.iter().map(sentence).collect()
}

/// What the reader should know about the report's own limits.
pub fn caveats(report: &Report) -> Vec<String> {
    let mut caveats = notes(report);
    if !report.lost_records.is_empty() {
        let counts: Vec<String> = report
            .lost_records
            .iter()
            .map(|(reason, count)| format!("{count} ({})", reason.replace('_', " ")))
            .collect();
        caveats.push(format!("Timings or records left out: {}.", list(&counts)));
    }
    if !report.unreadable.is_empty() {
        caveats.push(format!(
            "Could not read {}; accel-exporter doctor, on that machine, says why.",
            alternatives(&evidence::missing(&report.unreadable))
        ));
    }
    caveats
}
