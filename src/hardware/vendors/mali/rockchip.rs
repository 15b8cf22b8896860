//! Rockchip: its kernels add a `load` file to devfreq.

use std::time::Duration;

use crate::hardware::vendors::soc::{SocDevice, parse_percent};
use crate::hardware::{Node, parse_devfreq_load};

/// A read of `load` takes the statistics that the governor would have had next.
const PERIOD: Duration = Duration::from_secs(1);

/// Whether there is such a file.
pub fn use_devfreq_load(gpu: &mut SocDevice) -> bool {
    let load = gpu.devfreq.as_ref().map(|devfreq| devfreq.node.open("load")).unwrap_or_default();
    gpu.gauge_file(load.every(PERIOD), parse_devfreq_load);
    gpu.has_load()
}

pub fn adapt(device: &Node, gpu: &mut SocDevice) -> bool {
    if use_devfreq_load(gpu) {
        return true;
    }
    // This one sleeps while it measures, and in older versions it resets the governor's statistics.
    let Some(load) = device.open("utilisation").found() else { return false };
    if device.host().settings().clearing_reads {
        gpu.gauge_file(load.every(PERIOD), parse_percent);
    } else {
        let problem = format!("reading the load of {} can reset its governor's statistics, so it is left out", gpu.id);
        device.host().advise(problem, "add --allow-clearing-reads");
    }
    true
}
