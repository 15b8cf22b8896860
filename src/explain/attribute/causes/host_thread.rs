//! One of the program's threads took on the extra work, and so is the stage that limits it.

use crate::explain::Evidence;
use crate::explain::attribute::{Comparison, Side};

/// Of the frame's growth.
const MOST_OF_THE_RISE: f64 = 0.7;
/// Against the growth of the device's time, by which a CPU device's own threads grow.
const BEYOND_THE_DEVICE: f64 = 1.5;

pub fn find(comparison: &Comparison) -> Option<Evidence> {
    let of = |id| comparison.of(|side| side.threads.busiest.get(id).map_or(0.0, |(_, load)| load * side.interval));
    let threads = comparison.after.threads.busiest.iter().map(|(id, (name, _))| (id, name, of(id)));
    let (&id, name, cpu_seconds) = threads.max_by(|a, b| a.2.rise().total_cmp(&b.2.rise()))?;
    let device = comparison.of(|side: &Side| side.operations.iter().map(|used| used.seconds()).sum());
    let least = (MOST_OF_THE_RISE * comparison.of(|side| side.seconds).rise()).max(BEYOND_THE_DEVICE * device.rise());
    (cpu_seconds.rise() >= least).then(|| Evidence::Thread { id, name: name.to_string(), cpu_seconds })
}
