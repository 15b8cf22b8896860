//! Which of an app's operations have series of their own: when there are too many, the costliest.
//!
//! A model launches its set-up kernels first, so the order of arrival says nothing. Every launch is in exactly one
//! series, and no series ever falls: one that gives up its place is added to `(other)`, and one that has been counted
//! there starts from nothing.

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
    /// With the time of their arrival.
    hidden: Vec<(Operation, Time)>,
    others: Vec<Operation>,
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
        if has_place { self.own.push(operation) } else { self.hidden.push((operation, now)) }
    }

    pub fn retain(&mut self, keeps: impl Fn(&Operation) -> bool) {
        self.own.retain(&keeps);
        self.hidden.retain(|(operation, _)| keeps(operation));
        self.others.retain(|other| self.hidden.iter().any(|(hidden, _)| hidden.name.overflowed() == other.name));
    }

    /// Gives the costliest of the hidden the `free` places, and those of much cheaper ones.
    pub fn rank(&mut self, mut free: usize, now: Time) {
        let cost = |operation: &Operation| operation.stats.lock().recent_seconds;
        self.own
            .iter()
            .chain(self.hidden.iter().map(|each| &each.0))
            .for_each(|each| each.stats.lock().recent_seconds *= FADING);
        let mut candidates = std::mem::take(&mut self.hidden);
        candidates.sort_by(|a, b| cost(&b.0).total_cmp(&cost(&a.0)));
        let mut may_displace = true;
        for (operation, since) in candidates {
            let is_named = operation.name != operation.name.overflowed();
            if is_named && free == 0 && may_displace {
                let cheapest = (0..self.own.len()).min_by(|a, b| cost(&self.own[*a]).total_cmp(&cost(&self.own[*b])));
                let displaced = cheapest.filter(|index| DISPLACING * cost(&self.own[*index]) < cost(&operation));
                if let Some(displaced) = displaced.map(|index| self.own.remove(index)) {
                    self.hide(displaced, since);
                }
                (free, may_displace) = (displaced.iter().len(), displaced.is_some());
            }
            let is_new = operation.counted_in().is_none();
            if is_named && free > 0 {
                if !is_new {
                    operation.count_in(OperationTotals::new(operation.name.clone(), now));
                }
                self.own.push(operation);
                free -= 1;
            } else if is_new && now.since(since) >= TRIAL {
                self.hide(operation, since);
            } else {
                self.hidden.push((operation, since));
            }
        }
    }

    fn hide(&mut self, operation: Operation, since: Time) {
        let other = self.other(operation.name.overflowed(), since);
        other.stats.lock().absorb(&operation.counted_in().as_ref().unwrap_or(&operation).stats.lock());
        operation.count_in(other);
        self.hidden.push((operation, since));
    }

    fn other(&mut self, name: OperationName, now: Time) -> Operation {
        self.others.iter().find(|other| other.name == name).cloned().unwrap_or_else(|| {
            self.others.push(OperationTotals::new(name, now));
            self.others[self.others.len() - 1].clone()
        })
    }
}

#[cfg(test)]
mod tests {
    use accel_protocol::OperationKind;

    use super::{Exported, Operation, OperationName, OperationTotals, TRIAL, Time};

    #[test]
    fn the_costliest_have_series_and_every_launch_is_in_one() {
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
        assert_eq!(after(&[(&early, 1.0), (&cheap, 1.5), (&costly, 5.0)]), "costly 1, (other) 2");
        assert_eq!(after(&[(&cheap, 9.0), (&costly, 5.0)]), "costly 2, (other) 3");
        assert_eq!(after(&[(&cheap, 11.0)]), "cheap 0, (other) 6");
        assert_eq!(after(&[(&cheap, 11.0), (&costly, 5.0)]), "cheap 1, (other) 7");
    }
}
