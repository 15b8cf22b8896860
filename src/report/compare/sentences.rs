//! A comparison in words.

use crate::explain::compare::{Change, Difference, FrameChange, HardwareDifference, KernelChange, RunComparison};
use crate::explain::{Report, Shift};
use crate::report::evidence::{change, held_back, name};
use crate::report::sentences::{self, SIMULATED, notes};
use crate::report::steps::in_the_users_words;
use crate::report::words::{capitalized, count, duration, frequency, list, percent};
use crate::timeline::FrameSource;
use crate::timeline::Phase::{Idle, Kernels};

const MOST_NAMED: usize = 3;

/// Says "step" where the runs' own reports do.
pub fn reworded(comparison: &RunComparison, text: &str) -> String {
    let [before, after] = [comparison.before, comparison.after].map(|report| in_the_users_words(report, text.into()));
    if before == after { after } else { text.into() }
}

pub fn verdict(comparison: &RunComparison) -> String {
    let lead = match (comparison.is_regression(), comparison.hardware.is_empty()) {
        (true, true) => "Regression.",
        (true, false) => "Slower, but the hardware differed, so the program may not be to blame.",
        (false, _) => "No regression.",
    };
    let frames = comparison.frames.as_ref().map(|frames| {
        format!(" {} {}.", if frames.phases.is_empty() { "A frame" } else { "A frame's work" }, went(&frames.work))
    });
    format!("{lead}{}", frames.unwrap_or_default())
}

/// The kernels to look at, and how small a change the runs could have shown.
pub fn findings(comparison: &RunComparison) -> Vec<String> {
    let unit = if comparison.frames.is_some() { "a frame" } else { "a launch" };
    let kernel = |kernel: &KernelChange| {
        let launches = kernel.before_launches.zip(kernel.after_launches).map(|(before, after)| Shift { before, after });
        let more = launches.filter(|each| comparison.frames.is_some() && each.factor() > 1.0 + comparison.threshold);
        let more =
            more.map_or(String::new(), |launches| format!(", as its launches went {}", change(&launches, count)));
        match kernel.time.change {
            Change::New => format!(
                "The kernel {} is new, and takes {} {unit}.",
                kernel.name,
                duration(kernel.time.added_seconds())
            ),
            _ => format!("The kernel {} {} {unit}{more}.", kernel.name, went(&kernel.time)),
        }
    };
    let noise = comparison.frames.as_ref().map_or(0.0, |frames| frames.work.noise_seconds);
    let matters = |kernel: &&KernelChange| {
        kernel.regression || (comparison.is_regression() && kernel.time.change == Change::New && kernel.effect > noise)
    };
    let kernels = comparison.kernels.iter().filter(matters).take(MOST_NAMED).map(kernel);
    let frames = comparison.frames.as_ref();
    kernels
        .chain(frames.and_then(host_phase))
        .chain(frames.and_then(|frames| too_noisy(frames, comparison.threshold)))
        .collect()
}

/// The phase that grew most, if frames are slower and no kernel is the reason.
fn host_phase(frames: &FrameChange) -> Option<String> {
    let (phase, seconds) = frames.phases.iter().find(|(phase, seconds)| *phase != Idle && seconds.rise() > 0.0)?;
    (frames.work.change == Change::Slower && *phase != Kernels)
        .then(|| format!("What grew most is {}, {}.", sentences::phase(*phase), change(seconds, duration)))
}

fn too_noisy(frames: &FrameChange, threshold: f64) -> Option<String> {
    let share = frames.work.noise_seconds / frames.work.before_seconds.filter(|&seconds| seconds > 0.0)?;
    (frames.work.change == Change::Same && share > threshold)
        .then(|| format!("These runs are too noisy to show a change of less than {}.", percent(share)))
}

fn went(time: &Difference) -> String {
    let seconds = Shift { before: time.before_seconds.unwrap_or(0.0), after: time.after_seconds.unwrap_or(0.0) };
    let share = relative(seconds).map_or(String::new(), |share| format!(" ({share})"));
    format!("went {}{share}", change(&seconds, duration))
}

pub fn relative(shift: Shift) -> Option<String> {
    (shift.before > 0.0).then(|| format!("{:+} %", ((shift.factor() - 1.0) * 100.0).round() as i64))
}

pub fn hardware(difference: &HardwareDifference) -> String {
    let in_each =
        |share: &Shift| format!("{} of the time before, and {} after", percent(share.before), percent(share.after));
    match difference {
        HardwareDifference::Machine { before, after } => {
            format!("It ran on {} before, and on {} after.", list(before), list(after))
        }
        HardwareDifference::Throttle { component, reason, share } => {
            let (component, how) = (capitalized(&name(component)), held_back(*reason));
            format!("Throttled ({}): {component} was {how} for {}.", reason.name(), in_each(share))
        }
        HardwareDifference::Clock { device, hertz } => {
            format!(
                "The mean clock of {} went {}.",
                device.as_ref().map_or("its CPUs".into(), name),
                change(hertz, frequency)
            )
        }
        HardwareDifference::OtherApp { app, share } => {
            format!("Another program, {app}, used its device for {}.", in_each(share))
        }
        HardwareDifference::RunQueue(share) => format!("Its threads waited for a CPU for {}.", in_each(share)),
    }
}

/// What may make the two runs unfit to compare.
pub fn caveats(comparison: &RunComparison) -> Vec<String> {
    let RunComparison { before, after, .. } = *comparison;
    let mut caveats = Vec::from_iter((before.simulated || after.simulated).then(|| SIMULATED.to_owned()));
    if let Some((old, new)) = before.app.as_ref().zip(after.app.as_ref()).filter(|(old, new)| old != new) {
        caveats.push(format!("The program is {old} before, and {new} after."));
    }
    let (old, new) = (frame_source(before), frame_source(after));
    if comparison.frames.is_none() {
        caveats.push("Frames were not found in both runs, so kernels are compared by the time of a launch.".into());
    } else if old != new {
        let fix = if before.from_saved_log || after.from_saved_log { "" } else { "; --frame-kernel cuts both alike" };
        caveats.push(format!("Frames are cut by {old} before, and by {new} after{fix}."));
    }
    if !comparison.untimed.is_empty() {
        let mut names: Vec<String> = comparison.untimed.iter().take(MOST_NAMED).map(ToString::to_string).collect();
        names.extend((names.len() < comparison.untimed.len()).then(|| "others".into()));
        caveats.push(format!("Not timed in both runs, and so not compared: {}.", list(&names)));
    }
    for (run, report) in [("Before", before), ("After", after)] {
        caveats.extend(notes(report).iter().map(|note| format!("{run}: {note}")));
        if report.slowdowns.iter().any(|slowdown| slowdown.kernel.is_none()) {
            caveats.push(format!("{run}: Frames slowed within this run; accel-exporter explain says why."));
        }
    }
    caveats
}

fn frame_source(report: &Report) -> String {
    match &report.frames.source {
        Some(source @ FrameSource::Kernel { launches: launches @ 2.., .. }) => format!("{source}:{launches}"),
        source => source.as_ref().map(ToString::to_string).unwrap_or_default(),
    }
}
