//! Which of an app's operations have series of their own: when there are too many, the costliest.
//!
//! A model launches its set-up kernels first, so the order of arrival says nothing. Every launch raises exactly one
//! series, once, and no series ever falls. One that gives up its place keeps its totals in case it comes back: added to
//! `(other)`, they would be a burst of launches to any rate.

use std::sync::Arc;
use std::time::Duration;

use super::operation::{OperationName, OperationTotals};
use crate::model::Time;

/// A newcomer is in no series for this long, while its first timings come in.
const TRIAL: Duration = Duration::from_secs(1);
/// It takes this many times a series' cost to displace it, so that near equals do not trade places.
const DISPLACING: f64 = 2.0;
/// What is left of a cost at each ranking, which is a half after three minutes.
const FADING: f64 = 0.998;

type Operation = Arc<OperationTotals>;

#[derive(Debug, Default)]
pub struct Exported {
    own: Vec<Operation>,
    hidden: Vec<Hidden>,
    others: Vec<Operation>,
}

#[derive(Debug)]
struct Hidden {
    operation: Operation,
    arrived_at: Time,
    /// The series that it once had.
    former: Option<Operation>,
}

impl Exported {
    pub fn series(&self) -> Vec<Operation> {
        let own = self.own.iter().map(|operation| operation.counted_in().unwrap_or_else(|| operation.clone()));
        own.chain(self.others.iter().cloned()).collect()
    }

    pub fn places(&self) -> usize {
        self.own.len()
    }

    pub fn add(&mut self, operation: Operation, has_place: bool, now: Time) {
        if has_place && is_named(&operation) {
            self.own.push(operation);
        } else {
            self.hidden.push(Hidden { operation, arrived_at: now, former: None });
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&Operation) -> bool) {
        self.own.retain(&keeps);
        self.hidden.retain(|hidden| keeps(&hidden.operation));
        for Hidden { operation, .. } in &self.hidden {
            let used_at = operation.stats.lock().used_at;
            if let Some(other) = operation.counted_in() {
                let mut other = other.stats.lock();
                other.used_at = other.used_at.max(used_at);
            }
        }
        self.others.retain(keeps);
    }

    /// Gives the costliest of the hidden the `free` places, and those of much cheaper ones.
    pub fn rank(&mut self, mut free: usize, now: Time) {
        let cost = |operation: &Operation| operation.stats.lock().recent_seconds;
        self.own
            .iter()
            .chain(self.hidden.iter().map(|each| &each.operation))
            .for_each(|each| each.stats.lock().recent_seconds *= FADING);
        let mut candidates = std::mem::take(&mut self.hidden);
        candidates.sort_by(|a, b| cost(&b.operation).total_cmp(&cost(&a.operation)));
        let mut may_displace = true;
        for candidate in candidates {
            let operation = &candidate.operation;
            let (is_named, is_new) = (is_named(operation), operation.counted_in().is_none());
            if is_named && free == 0 && may_displace {
                let cheapest = (0..self.own.len()).min_by(|a, b| cost(&self.own[*a]).total_cmp(&cost(&self.own[*b])));
                let displaced = cheapest.filter(|index| DISPLACING * cost(&self.own[*index]) < cost(operation));
                displaced.inspect(|index| self.displace(*index, now));
                (free, may_displace) = (displaced.iter().len(), displaced.is_some());
            }
            if is_named && free > 0 {
                if !is_new {
                    let fresh = || OperationTotals::new(operation.name.clone(), now);
                    operation.count_in(candidate.former.unwrap_or_else(fresh));
                }
                self.own.push(candidate.operation);
                free -= 1;
                continue;
            }
            if is_new && now.since(candidate.arrived_at) >= TRIAL {
                let other = self.other(operation.name.overflowed(), now);
                other.stats.lock().absorb(&operation.stats.lock());
                operation.count_in(other);
            }
            self.hidden.push(candidate);
        }
    }

    fn displace(&mut self, index: usize, now: Time) {
        let operation = self.own.remove(index);
        let former = operation.counted_in().unwrap_or_else(|| {
            let copy = OperationTotals::new(operation.name.clone(), now);
            copy.stats.lock().absorb(&operation.stats.lock());
            copy
        });
        operation.count_in(self.other(operation.name.overflowed(), now));
        self.hidden.push(Hidden { operation, arrived_at: now, former: Some(former) });
    }

    fn other(&mut self, name: OperationName, now: Time) -> Operation {
        self.others.iter().find(|other| other.name == name).cloned().unwrap_or_else(|| {
            self.others.push(OperationTotals::new(name, now));
            self.others[self.others.len() - 1].clone()
        })
    }
}

/// One with the labels of `(other)` must not be a second such series.
fn is_named(operation: &Operation) -> bool {
    operation.name != operation.name.overflowed()
}

#[cfg(test)]
mod tests {
    use accel_protocol::OperationKind;

    use super::{Exported, Operation, OperationName, OperationTotals, TRIAL, Time};

    #[test]
    fn the_costliest_have_series_and_each_launch_raises_one_once() {
        let (mut exported, mut now) = (Exported::default(), Time(0));
        let [early, cheap, costly] = [("early", true), ("cheap", false), ("costly", false)].map(|(name, has_place)| {
            let name = OperationName { device: "gpu".into(), kind: OperationKind::Kernel(name.into()) };
            let operation = OperationTotals::new(name, now);
            exported.add(operation.clone(), has_place, now);
            operation
        });
        let mut after = |launched: &[(&Operation, f64)]| {
            for (operation, seconds) in launched {
                operation.update(|stats| (stats.launches, stats.recent_seconds) = (stats.launches + 1, *seconds));
            }
            now = now + TRIAL;
            exported.rank(0, now);
            let each = |series: Operation| format!("{} {}", series.name.label(), series.stats.lock().launches);
            exported.series().into_iter().map(each).collect::<Vec<_>>().join(", ")
        };
        assert_eq!(after(&[(&early, 1.0)]), "early 1, (other) 0");
        assert_eq!(after(&[(&early, 1.0), (&cheap, 1.5), (&costly, 5.0)]), "costly 0, (other) 2");
        assert_eq!(after(&[(&cheap, 9.0), (&costly, 5.0)]), "costly 1, (other) 3");
        assert_eq!(after(&[(&cheap, 11.0)]), "cheap 0, (other) 4");
        assert_eq!(after(&[(&cheap, 11.0), (&costly, 5.0)]), "cheap 1, (other) 5");
        assert_eq!(after(&[(&early, 30.0)]), "early 2, (other) 6");
        assert_eq!(after(&[(&early, 30.0)]), "early 3, (other) 6");
    }

    #[test]
    fn there_is_one_other_and_it_lasts_as_long_as_any_series() {
        let (mut exported, start) = (Exported::default(), Time(0));
        let add = |exported: &mut Exported, name: &str, has_place| {
            let name = OperationName { device: "(other)".into(), kind: OperationKind::Kernel(name.into()) };
            exported.add(OperationTotals::new(name, start), has_place, start);
        };
        let names = |exported: &Exported| {
            exported.series().iter().map(|series| series.name.label()).collect::<Vec<_>>().join(", ")
        };
        add(&mut exported, "late", false);
        exported.rank(0, start + TRIAL);
        exported.rank(1, start + TRIAL);
        exported.retain(|_| true);
        assert_eq!(names(&exported), "late, (other)");
        add(&mut exported, "(other)", true);
        assert_eq!(names(&exported), "late, (other)");
        exported.retain(|_| false);
        assert_eq!(names(&exported), "");
    }
}
