//! Which throttles reach a program.

use std::collections::BTreeMap;

use super::{Core, Frame, History, Program, Throttle};
use crate::model::{SYSTEM, Span, ThrottleReason, quota_component, within};

/// A thread that only woke up on a core did not use it.
const LEAST_SHARE_OF_CPU_TIME: f64 = 0.1;
/// An episode's edges are known to half a sample, so a mere touch does not count.
const HALF_A_SAMPLE_SECONDS: f64 = 0.05;

pub struct Join<'a> {
    pub history: &'a History,
    pub cores: BTreeMap<u32, Core<'a>>,
    /// Those with episodes. Every app has a quota, and few are ever held back by it.
    throttles: Vec<&'a Throttle>,
}

impl<'a> Join<'a> {
    pub fn new(history: &'a History) -> Self {
        Self { history, cores: history.cores(), throttles: history.throttles().collect() }
    }

    /// Whether the program used the throttled component during `span`.
    pub fn reaches(&self, throttle: &Throttle, program: &Program, span: Span) -> bool {
        let component = &*throttle.component;
        if component == SYSTEM || component == quota_component(&program.app.name) {
            return throttle.may_concern(&program.owner);
        }
        if !self.cores.values().any(|core| core.is_part_of(component)) {
            // A frame log does not say which device drew its frames.
            let from_a_log = program.operations().is_empty() && throttle.reason != ThrottleReason::Quota;
            return from_a_log || program.operations().iter().any(|operation| *operation.name().device == *component);
        }
        let (mut inside, mut all) = (0.0, 0.0);
        for (cpu, time) in within(&program.threads, span).flat_map(|(usage, _)| &usage.on_cpus) {
            all += time.as_secs_f64();
            if self.cores.get(cpu).is_some_and(|core| core.is_part_of(component)) {
                inside += time.as_secs_f64();
            }
        }
        // If its threads cannot be seen, they may have run anywhere.
        if all > 0.0 { inside >= LEAST_SHARE_OF_CPU_TIME * all } else { program.threads.is_empty() }
    }

    /// The throttle that was in force for longest on the parts that the frame used.
    pub fn label(&self, program: &Program, frame: &Frame) -> Option<ThrottleReason> {
        let least = (frame.span.seconds() / 2.0).min(HALF_A_SAMPLE_SECONDS);
        let overlapping = self.throttles.iter().map(|&throttle| (throttle, throttle.seconds_within(frame.span)));
        let felt =
            overlapping.filter(|&(throttle, seconds)| seconds > least && self.reaches(throttle, program, frame.span));
        felt.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.reason.cmp(&a.0.reason))).map(|(throttle, _)| throttle.reason)
    }
}
