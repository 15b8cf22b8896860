//! HiSilicon Kirin: the load comes from its devfreq governor.

use crate::hardware::vendors::soc::SocDevice;
use crate::hardware::{Host, Node};
use crate::model::units::Ratio;

const DEVFREQ: &str = "class/devfreq/gpufreq";
const LOAD: &str = "gpu_scene_aware/utilisation";

pub fn is_present(host: &Host) -> bool {
    let devfreq = host.sys(DEVFREQ);
    devfreq.open(LOAD).exists() || devfreq.text("governor").as_deref() == Some("gpu_scene_aware")
}

pub fn adapt(device: &Node, gpu: &mut SocDevice) -> bool {
    if !is_present(device.host()) {
        return false;
    }
    let devfreq = device.host().sys(DEVFREQ);
    gpu.or_devfreq(&devfreq);
    // It is weighted by the clock, so it passes 100 when the clock has just fallen.
    gpu.gauge_file(devfreq.open(LOAD), |text| Some(Ratio(f64::from(text.parse::<u16>().ok()?.min(100)) / 100.0)));
    true
}
