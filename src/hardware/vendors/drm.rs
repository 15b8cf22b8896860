//! The devices that the kernel's DRM and accel subsystems list.

use crate::hardware::{Host, Node};
use crate::model::Signal;
use crate::model::quantities::DEVICE_INFO;
use crate::model::units::Present;

pub struct Card {
    /// `cardN` or `accelN`.
    pub node: Node,
    pub device: Node,
    /// The `device` label.
    pub id: String,
    /// Empty if unknown.
    pub driver: String,
}

impl Card {
    pub fn gpus(host: &Host) -> Vec<Self> {
        Self::named(host, "class/drm", "card")
    }

    pub fn npus(host: &Host) -> Vec<Self> {
        Self::named(host, "class/accel", "accel")
    }

    /// The second node of each GPU, which compute programs open.
    pub fn render_nodes(host: &Host) -> Vec<Self> {
        Self::named(host, "class/drm", "renderD")
    }

    fn named(host: &Host, class: &str, prefix: &str) -> Vec<Self> {
        let card = |(_, node): (u32, Node)| {
            let device = node.join("device").resolve()?;
            Some(Self { id: device.device_id(), driver: device.driver().unwrap_or_default(), node, device })
        };
        host.sys(class).numbered(prefix, "dev").into_iter().filter_map(card).collect()
    }

    /// For a PCI device. Most have no name in sysfs, so the model is then the vendor's name and the PCI id.
    pub fn info(&self, kind: &str, vendor: &str, model: Option<String>) -> Signal<Present> {
        let by_id = || self.device.uevent("PCI_ID").map(|id| format!("{vendor} {}", id.to_lowercase()));
        DEVICE_INFO.of([&self.id, kind, &self.driver, &model.or_else(by_id).unwrap_or_else(|| vendor.to_owned())])
    }

    /// The device's hwmon chip; a missing folder if it has none.
    pub fn hwmon(&self) -> Node {
        let folder = self.device.join("hwmon");
        folder.numbered("hwmon", "name").into_iter().next().map_or(folder, |(_, chip)| chip)
    }
}

/// The adreno GPU under the mainline `msm` driver, whose card belongs to the display controller.
pub fn msm_gpu(host: &Host) -> Option<Node> {
    let bound = host.sys("bus/platform/drivers/adreno").children();
    bound.iter().find(|child| child.name().contains('.'))?.resolve()
}
