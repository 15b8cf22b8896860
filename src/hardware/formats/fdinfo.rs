//! The DRM usage statistics in `/proc/PID/fdinfo/FD`.

use std::collections::BTreeMap;

/// One open handle on a GPU or NPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DrmClient<'a> {
    pub driver: &'a str,
    pub pci_address: Option<&'a str>,
    /// Shared by all copies of the descriptor, in any process.
    pub id: Option<u64>,
    pub engines: Vec<DrmEngine<'a>>,
    /// In the device's own memory if it has any, else in the system's.
    pub memory_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DrmEngine<'a> {
    pub name: &'a str,
    /// How many identical engines share the name; at least 1.
    pub capacity: u64,
    pub usage: EngineUsage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineUsage {
    Nanoseconds(u64),
    /// `total` is the GPU's own timestamp, in the same ticks.
    Cycles {
        busy: u64,
        total: u64,
    },
}

#[derive(Default)]
struct EngineKeys {
    nanoseconds: Option<u64>,
    capacity: Option<u64>,
    cycles: Option<u64>,
    total_cycles: Option<u64>,
}

/// `None` if the descriptor is not a DRM client's.
pub fn parse(text: &str) -> Option<DrmClient<'_>> {
    let mut client = DrmClient::default();
    let mut engines = BTreeMap::<&str, EngineKeys>::new();
    let mut regions = BTreeMap::new();
    for (key, value) in text.lines().filter_map(|line| line.strip_prefix("drm-")?.split_once(':')) {
        let value = value.trim();
        let number = || value.split_whitespace().next()?.parse().ok();
        if key == "driver" {
            client.driver = value;
        } else if key == "pdev" {
            client.pci_address = Some(value);
        } else if key == "client-id" {
            client.id = number();
        } else if let Some(name) = key.strip_prefix("engine-capacity-") {
            engines.entry(name).or_default().capacity = number();
        } else if let Some(name) = key.strip_prefix("engine-") {
            engines.entry(name).or_default().nanoseconds = number();
        } else if let Some(name) = key.strip_prefix("cycles-") {
            engines.entry(name).or_default().cycles = number();
        } else if let Some(name) = key.strip_prefix("total-cycles-") {
            engines.entry(name).or_default().total_cycles = number();
        } else if let Some(region) = key.strip_prefix("resident-").or_else(|| key.strip_prefix("memory-")) {
            // The second is the first's older name, and amdgpu prints both.
            regions.extend(bytes(value).map(|bytes| (region, bytes)));
        }
    }
    let sum = |wanted: fn(&str) -> bool| {
        regions.iter().filter(|(region, _)| wanted(region)).map(|(_, bytes)| *bytes).reduce(u64::saturating_add)
    };
    client.memory_bytes = sum(|name| name.starts_with("vram") || name.starts_with("local")).or_else(|| sum(|_| true));
    client.engines.extend(engines.into_iter().filter_map(|(name, keys)| {
        let cycles = || Some(EngineUsage::Cycles { busy: keys.cycles?, total: keys.total_cycles? });
        let usage = keys.nanoseconds.map(EngineUsage::Nanoseconds).or_else(cycles)?;
        Some(DrmEngine { name, capacity: keys.capacity.unwrap_or(1).max(1), usage })
    }));
    (!client.driver.is_empty()).then_some(client)
}

fn bytes(value: &str) -> Option<u64> {
    let mut words = value.split_whitespace();
    let number: u64 = words.next()?.parse().ok()?;
    match words.next() {
        None => Some(number),
        Some("KiB" | "kB") => number.checked_mul(1 << 10),
        Some("MiB") => number.checked_mul(1 << 20),
        Some("GiB") => number.checked_mul(1 << 30),
        Some(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{DrmEngine, EngineUsage, parse};

    #[test]
    fn capacities_and_timestamps_are_not_engines_or_memory() {
        let client = parse(
            "drm-engine-capacity-video-enhance:\t2\ndrm-driver:\tx\ndrm-engine-video-enhance: \t5 ns\n\
             drm-total-cycles-rcs:\t90\ndrm-cycles-rcs:\t7\ndrm-cycles-fragment:\t4\ndrm-total-gtt:\t1 MiB\n",
        )
        .unwrap();
        let expected = [
            DrmEngine { name: "rcs", capacity: 1, usage: EngineUsage::Cycles { busy: 7, total: 90 } },
            DrmEngine { name: "video-enhance", capacity: 2, usage: EngineUsage::Nanoseconds(5) },
        ];
        assert_eq!((client.engines.as_slice(), client.memory_bytes), (expected.as_slice(), None));
    }

    #[test]
    fn memory_is_counted_once_in_any_unit() {
        let memory = |keys: &str| parse(&format!("drm-driver:\tx\n{keys}")).unwrap().memory_bytes;
        let both_names = "drm-memory-vram:\t2048 KiB\ndrm-resident-vram:\t2 MiB\ndrm-resident-gtt:\t9 MiB\n";
        assert_eq!(memory(both_names), Some(2 << 20));
        assert_eq!(memory("drm-resident-system0:\t4 KiB\ndrm-resident-stolen-system0:\t10\n"), Some(4106));
    }

    #[test]
    fn other_descriptors_are_not_clients() {
        assert_eq!(parse("pos:\t0\nflags:\t02\n"), None);
    }
}
