//! Every frame, with what the page shows when one is chosen.

use serde_json::{Value, json};

use super::pack::{Pack, Steps};
use crate::explain::{Finding, Hitch, Report};
use crate::report::steps::in_the_users_words;
use crate::report::text::printable;
use crate::report::words::{capitalized, duration};
use crate::report::{evidence, sentences};
use crate::timeline::{Frame, Operation, Phase, Program};

pub struct FrameSteps {
    pub times: Steps,
    /// Those that took any time.
    pub phases: Vec<(Phase, Steps)>,
}

impl FrameSteps {
    /// `None` if there are no frames.
    pub fn of(frames: &[Frame], pack: &mut Pack) -> Option<Self> {
        frames.first()?;
        let times = Steps {
            spans: pack.spans(frames.iter().map(|frame| frame.span)),
            values: pack.floats(frames.iter().map(Frame::duration)),
            counts: Some(pack.integers(frames.iter().map(|frame| frame.count.into()))),
            peaks: Some(pack.floats(frames.iter().map(Frame::longest))),
        };
        let seconds = |phase| frames.iter().map(move |frame| frame.phase(phase).unwrap_or(f64::NAN));
        let phases = Phase::ALL.into_iter().filter(|&phase| seconds(phase).any(|seconds| seconds > 0.0));
        let phases = phases.map(|phase| (phase, Steps { values: pack.floats(seconds(phase)), peaks: None, ..times }));
        Some(Self { times, phases: phases.collect() })
    }

    pub fn details(&self, program: &Program, report: &Report, pack: &mut Pack) -> Value {
        let phase = |&(phase, steps): &(Phase, Steps)| json!({ "name": sentences::phase(phase), "colour": phase as usize, "values": steps.values });
        let used = program.operations().iter().filter(|operation| !operation.usage.is_empty());
        json!({
            "times": self.times,
            "numbers": pack.integers(program.frames().iter().map(|frame| frame.number as i64 + 1)),
            "phases": Vec::from_iter(self.phases.iter().map(phase)),
            "operations": Vec::from_iter(used.map(|each| operation(each, pack))),
            "hitches": Vec::from_iter(report.hitches.iter().map(|each| hitch(each, report))),
        })
    }
}

fn operation(operation: &Operation, pack: &mut Pack) -> Value {
    let (name, usage) = (operation.name(), || operation.usage.iter());
    json!({
        "name": printable(name.label()) + if name.is_kernel() { "" } else { " (transfer)" },
        "spans": pack.spans(usage().map(|usage| usage.span)),
        "launches": pack.floats(usage().map(|usage| usage.launches.into())),
        "each": pack.floats(usage().map(|usage| (usage.running / usage.timed).into())),
    })
}

fn hitch(hitch: &Hitch, report: &Report) -> Value {
    let cause = |finding: &Finding| {
        let (seconds, parts) = (duration(finding.seconds), capitalized(&evidence::parts(finding)));
        printable(&format!(
            "+{seconds} {parts} ({}): {}",
            finding.cause.name(),
            evidence::sentences(finding, "frame").join(" ")
        ))
    };
    let usual = format!("A hitch: the usual frame took {}.", duration(hitch.usual_seconds));
    let sentences = [usual].into_iter().chain(hitch.causes.iter().map(cause));
    let sentences = Vec::from_iter(sentences.map(|sentence| in_the_users_words(report, sentence)));
    json!({ "frame": hitch.frame + 1, "sentences": sentences })
}
