//! Readings that are taken less often than they are reported.

use std::time::Duration;

use crate::model::{Kind, Readings, Time};

#[derive(Default)]
pub struct Cached {
    readings: Readings,
    due: Time,
}

impl Cached {
    /// Calls `read` if `period` has passed, and says whether it did.
    pub fn put(&mut self, out: &mut Readings, now: Time, period: Duration, read: impl FnOnce(&mut Readings)) -> bool {
        let is_due = now >= self.due;
        if is_due {
            // A little early, or a sample's jitter would put it off to the next.
            self.due = now + period.mul_f64(0.95);
            self.readings.clear();
            read(&mut self.readings);
        }
        copy(&self.readings, out, is_due);
        is_due
    }
}

/// An increase counts only while it is new.
pub fn copy(readings: &Readings, out: &mut Readings, is_new: bool) {
    for reading in readings.as_slice() {
        let holds = is_new || reading.key.definition().kind == Kind::Level;
        out.put_number(&reading.key, if holds { reading.value } else { 0.0 });
    }
}
