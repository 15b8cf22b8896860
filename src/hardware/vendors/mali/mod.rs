//! Arm Mali GPUs. Arm's own driver, kbase, has no load file, so each chip maker has added different ones.

mod exynos;
mod kirin;
mod mediatek;
mod panfrost;
pub mod pixel;
mod rockchip;

use super::soc::{ScaledDevice, SocDevice};
use crate::hardware::{Counter, Driver, Host, Node, Sources, sources};
use crate::model::units::Ratio;

pub static DRIVER: Driver =
    Driver::new("mali", "Arm Mali GPUs: MediaTek, Pixel, Exynos, Kirin, Rockchip, Panfrost and Panthor", discover);

/// On MediaTek chips, then on Rockchip's RK3588, RK3576, RK356x and RK3399.
const USUAL_NAMES: [&str; 6] =
    ["13000000.mali", "48000000.mali", "fb000000.gpu", "27800000.gpu", "fde60000.gpu", "ff9a0000.gpu"];

/// Each sets up the GPU and gives true if the chip is its maker's.
const VARIANTS: [fn(&Node, &mut SocDevice) -> bool; 5] =
    [mediatek::adapt, pixel::adapt, exynos::adapt, kirin::adapt, rockchip::adapt];

fn discover(host: &Host) -> Sources {
    let mainline = panfrost::discover(host);
    if mainline.is_empty() { sources(kbase(host)) } else { sources(mainline) }
}

fn kbase(host: &Host) -> Option<SocDevice> {
    let scaled = ScaledDevice::find(host, &USUAL_NAMES, |ScaledDevice { device, .. }| {
        device.name().ends_with(".mali") || ["power_policy", "gpuinfo"].iter().any(|file| device.open(file).exists())
    });
    let misc = host.sys("class/misc/mali0");
    let is_hidden = || mediatek::is_present(host) || exynos::is_present(host) || kirin::is_present(host);
    let device = misc.join("device").resolve().or_else(|| Some(scaled.as_ref()?.device.clone()));
    let device = device.or_else(|| is_hidden().then_some(misc))?;

    let name = device.text("gpuinfo").or_else(|| host.sys("kernel/gpu").text("gpu_model"));
    let model = name.as_deref().and_then(|name| name.split(' ').next()).filter(|model| model.contains("Mali"));
    let mut gpu = SocDevice::new(&device, "gpu", "mali", model.unwrap_or("Mali"));
    scaled.inspect(|scaled| gpu.or_devfreq(&scaled.node));
    if !VARIANTS.iter().any(|adapt| adapt(&device, &mut gpu)) {
        use_debugfs(host, &mut gpu);
    }
    Some(gpu)
}

fn use_debugfs(host: &Host, gpu: &mut SocDevice) {
    let Some(mut file) = host.sys("kernel/debug/mali0").open("dvfs_utilization").found() else {
        return host.advise(
            format!("{} gives its load only through debugfs", gpu.id),
            "mount -t debugfs none /sys/kernel/debug, and run as root",
        );
    };
    let (mut busy, mut idle) = (Counter::wrapping_at(1 << 32), Counter::wrapping_at(1 << 32));
    gpu.gauge(move || {
        let (busy_total, idle_total) = parse_busy_and_idle(file.text()?)?;
        let (busy, idle) = (busy.increase(Some(busy_total.into()))?, idle.increase(Some(idle_total.into()))?);
        (busy + idle > 0).then(|| Ratio(busy as f64 / (busy + idle) as f64))
    });
}

/// kbase's `dvfs_utilization`: `busy_time: 1234 idle_time: 5678`.
pub fn parse_busy_and_idle(text: &str) -> Option<(u32, u32)> {
    let after = |key: &str| text.split_once(key)?.1.split_whitespace().next()?.parse().ok();
    Some((after("busy_time:")?, after("idle_time:")?))
}
