//! Adds what a GPU's own counters show to the findings. They support a cause, and never choose one.

use super::comparison::Comparison;
use super::side::Side;
use crate::explain::{Activity, ActivityLimit, Evidence, Finding, Part, Shift, hardware};
use crate::model::Span;

/// Of the time. The SMs' activity wanders by less.
const LEAST_IDLE_RISE: f64 = 0.15;

pub fn add_evidence(comparison: &Comparison, findings: &mut [Finding]) {
    let whole = |side: &Side| Some(Span::new(side.spans.first()?.start, side.spans.last()?.end));
    // The counters are too slow to tell spikes from the frames between them.
    let sides = whole(&comparison.before).zip(whole(&comparison.after));
    let Some((before, after)) = sides.filter(|(before, after)| before.end <= after.start) else { return };
    for id in hardware::devices(comparison.program) {
        let during = |span| Activity::during(comparison.join, id, span);
        let Some((before, after)) = during(before).zip(during(after)) else { continue };

        let is_of_its_kernels = |finding: &&mut Finding| {
            finding.component == id && finding.parts.iter().any(|part| matches!(part, Part::Kernels { .. }))
        };
        let bandwidth = before.bandwidth().zip(after.bandwidth()).map(|(before, after)| Shift { before, after });
        if let Some(bandwidth) = bandwidth.filter(|_| after.limit == Some(ActivityLimit::Memory))
            && let Some(finding) = findings.iter_mut().find(is_of_its_kernels)
        {
            // That one says that bandwidth is not measured.
            finding.evidence.retain(|evidence| *evidence != Evidence::Unread(Vec::new()));
            finding.evidence.push(Evidence::MemoryBound { device: after.name.clone(), bandwidth });
        }
        let idle = Shift { before: 1.0 - before.sm, after: 1.0 - after.sm };
        if let Some(largest) = findings.first_mut().filter(|_| idle.rise() >= LEAST_IDLE_RISE) {
            largest.evidence.push(Evidence::SmsIdle { device: after.name, idle });
        }
    }
}
