//! The mainline drivers, Panfrost and Panthor. Their busy time comes from the `fdinfo` collector.

use super::rockchip;
use crate::hardware::Host;
use crate::hardware::vendors::drm::Card;
use crate::hardware::vendors::soc::SocDevice;

pub fn discover(host: &Host) -> Vec<SocDevice> {
    let gpu = |card: Card| {
        let model = card.device.uevent("OF_COMPATIBLE_0").unwrap_or_else(|| "Mali".into());
        let mut gpu = SocDevice::new(&card.device, "gpu", &card.driver, &model);
        rockchip::use_devfreq_load(&mut gpu);
        gpu
    };
    Card::gpus(host).into_iter().filter(|card| matches!(&*card.driver, "panfrost" | "panthor")).map(gpu).collect()
}
