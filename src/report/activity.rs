//! What a GPU's own counters say of the whole run, in words.

use super::evidence::name;
use super::words::{list, percent};
use crate::explain::{Activity, ActivityLimit};

pub fn sentence(activity: &Activity) -> String {
    let units = [("its tensor cores", activity.tensor), ("its memory", activity.dram)];
    let units: Vec<_> =
        units.iter().filter_map(|(unit, share)| Some(format!("{unit} for {}", percent((*share)?)))).collect();
    let active = if units.is_empty() { String::new() } else { format!(", and it used {}", list(&units)) };
    let limit = match (activity.limit, activity.bandwidth()) {
        (Some(ActivityLimit::Memory), Some(share)) => {
            format!(" It was memory-bound: while it had work, it used {} of its peak bandwidth.", percent(share))
        }
        (Some(ActivityLimit::SmallKernels), _) => format!(
            " It had work {} of the time, so the kernels are too small or too short to fill it.",
            percent(activity.busy)
        ),
        _ => String::new(),
    };
    format!("The SMs of {} were idle {} of the time{active}.{limit}", name(&activity.name), percent(1.0 - activity.sm))
}
