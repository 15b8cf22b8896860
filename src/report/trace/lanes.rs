//! Spreads one queue's commands over lanes, so that none overlaps another of its lane.

use std::time::Duration;

use crate::model::{Span, Time};
use crate::timeline::Command;

/// More than a device runs at once.
const MOST_LANES: usize = 256;
/// Commands that overlap by more on the host's clock did run at once, whatever the device's clock says.
const MOST_DELAY: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Lanes {
    /// When each lane's last command ended, by the host's clock and by the device's.
    ends: Vec<(Time, Option<Time>)>,
}

impl Lanes {
    /// Its lane, which is at most one past those given so far, and its time. `None` if all lanes are taken.
    pub fn place(&mut self, command: &Command) -> Option<(usize, Span)> {
        // The driver's wait begins a little after the probe's stamp, so commands in a row can seem to overlap.
        let earliest = command.enqueued_at + command.wait.unwrap_or_default();
        let is_free = |&(end, device_end): &(Time, Option<Time>)| {
            let follows = device_end.zip(command.device_start).is_some_and(|(end, start)| end <= start);
            end <= earliest || (follows && end <= earliest + MOST_DELAY)
        };
        let lane = self.ends.iter().position(is_free).unwrap_or(self.ends.len());
        if lane == self.ends.len() && lane < MOST_LANES {
            self.ends.push((earliest, None));
        }
        let ends = self.ends.get_mut(lane)?;
        let start = earliest.max(ends.0);
        *ends = (start + command.duration, command.device_start.map(|start| start + command.duration));
        Some((lane, Span::new(start, ends.0)))
    }
}
