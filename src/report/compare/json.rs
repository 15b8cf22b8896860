//! A comparison as JSON. This is a contract: fields may be added, never changed.

use serde_json::{Value, json};

use super::sentences;
use crate::explain::compare::{FrameChange, HardwareDifference, RunComparison};
use crate::explain::{Measure, Report, Shift};

pub fn render(comparison: &RunComparison) -> String {
    let run = |report: &Report| json!({ "app": report.app, "frames": report.frames });
    let whole = json!({
        "version": 1,
        "regression": comparison.is_regression(),
        "threshold": comparison.threshold,
        "frames": comparison.frames.as_ref().map_or(json!({ "before_seconds": null, "after_seconds": null }), frames),
        "kernels": comparison.kernels,
        "hardware": comparison.hardware.iter().map(hardware).collect::<Value>(),
        "before": run(comparison.before),
        "after": run(comparison.after),
        "notes": sentences::caveats(comparison),
    });
    format!("{whole:#}\n")
}

fn frames(frames: &FrameChange) -> Value {
    let seconds = |shift: Shift| json!({ "before_seconds": shift.before, "after_seconds": shift.after });
    let mut fields = json!(frames.work);
    fields["measure"] = json!(if frames.phases.is_empty() { Measure::Interval } else { Measure::Work });
    fields["interval"] = seconds(frames.interval);
    fields["phases"] = frames.phases.iter().map(|(phase, shift)| (phase.name(), seconds(*shift))).collect();
    fields
}

fn hardware(difference: &HardwareDifference) -> Value {
    let kind = match difference {
        HardwareDifference::Machine { .. } => "machine",
        HardwareDifference::Throttle { .. } => "throttle",
        HardwareDifference::Clock { .. } => "clock",
        HardwareDifference::OtherApp { .. } => "other_app",
        HardwareDifference::RunQueue(_) => "run_queue",
    };
    json!({ "kind": kind, "evidence": sentences::hardware(difference) })
}
