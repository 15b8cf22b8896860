//! amdgpu's binary `gpu_metrics` table. Offsets follow the structures in the kernel's `kgd_pp_interface.h`.

use crate::model::units::{Celsius, Hertz, Ratio, Watts};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GpuMetrics {
    pub edge: Option<Celsius>,
    pub hotspot: Option<Celsius>,
    pub memory: Option<Celsius>,
    pub activity: Option<Ratio>,
    /// The mean over the columns of the NPU in the same package.
    pub npu_activity: Option<Ratio>,
    /// On an APU, this includes the CPU.
    pub power: Option<Watts>,
    pub clock: Option<Hertz>,
    pub clock_limit: Option<Hertz>,
    pub throttling: Option<Throttling>,
}

/// What the firmware says holds the GPU back. The status word whose bits differ from chip to chip is not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Throttling {
    Now {
        power: bool,
        /// Any temperature but the hotspot's.
        thermal: bool,
        hotspot: bool,
    },
    /// Counts in no stated unit, which advance while the limit is in force.
    Residency { power: u32, thermal: u32 },
}

/// Power limits (0 to 7) and current limits (16 to 23), but for bit 21, the peak current of an APU's CPU cores.
const POWER_BITS: u64 = 0x00ff_00ff & !(1 << 21);
const HOTSPOT_BIT: u64 = 1 << 36;
/// Bit 33 is an APU's CPU cores and bit 46 their PROCHOT, neither of which slows the GPU.
const THERMAL_BITS: u64 = (0xffff << 32) & !(HOTSPOT_BIT | 1 << 33 | 1 << 46);

/// `None` for a version whose layout is unknown.
pub fn parse(bytes: &[u8]) -> Option<GpuMetrics> {
    let &[size_low, size_high, format, content] = bytes.first_chunk()?;
    let table = MetricsTable(bytes.get(..usize::from(u16::from_le_bytes([size_low, size_high])))?);
    Some(match (format, content) {
        (1, 0) => table.discrete(16, 28, 34, None),
        (1, 1 | 2) => table.discrete(4, 16, 22, None),
        (1, 3) => table.discrete(4, 16, 22, table.status(112)),
        (1, 4 | 5) => table.instinct(None),
        (1, 6) => table.instinct(table.residency(&[40], &[36, 44, 48, 52])),
        (1, 7 | 8) => table.instinct(table.residency(&[48], &[44, 52, 56, 60])),
        // Activity in 2.x is in percent on some chips and in hundredths of one on others.
        (2, 0) => GpuMetrics { edge: table.centidegrees(16), clock: table.megahertz(80), ..GpuMetrics::default() },
        (2, 1..=4) => GpuMetrics {
            edge: table.centidegrees(4),
            power: table.short(40).map(|milliwatts| Watts(milliwatts / 1e3)),
            clock: table.megahertz(76).or_else(|| table.megahertz(64)),
            throttling: table.status(120).filter(|_| content >= 2),
            ..GpuMetrics::default()
        },
        (3, 0) => GpuMetrics {
            edge: table.centidegrees(4),
            activity: table.percent(42),
            npu_activity: table.mean_percent((46..62).step_by(2)),
            power: table.field(112).map(|bytes| Watts(f64::from(u32::from_le_bytes(bytes)) / 1e3)),
            clock: table.megahertz(174),
            clock_limit: table.megahertz(224).filter(|limit| limit.0 > 0.0),
            // The count at 244 is the CPU cores'.
            throttling: table.residency(&[232, 236, 240], &[228, 248, 252]),
            ..GpuMetrics::default()
        },
        _ => return None,
    })
}

struct MetricsTable<'a>(&'a [u8]);

impl MetricsTable<'_> {
    /// A field of all ones is one that the chip does not support.
    fn field<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.0.get(offset..)?.first_chunk().copied().filter(|bytes| *bytes != [0xff; N])
    }

    fn short(&self, offset: usize) -> Option<f64> {
        self.field(offset).map(|bytes| f64::from(u16::from_le_bytes(bytes)))
    }

    /// Sensors that are not fitted read 0.
    fn degrees(&self, offset: usize) -> Option<Celsius> {
        self.short(offset).filter(|&degrees| degrees > 0.0).map(Celsius)
    }

    fn centidegrees(&self, offset: usize) -> Option<Celsius> {
        self.degrees(offset).map(|hundredths| Celsius(hundredths.0 / 100.0))
    }

    fn megahertz(&self, offset: usize) -> Option<Hertz> {
        self.short(offset).map(|megahertz| Hertz(megahertz * 1e6))
    }

    fn percent(&self, offset: usize) -> Option<Ratio> {
        self.mean_percent([offset].into_iter())
    }

    fn mean_percent(&self, offsets: impl Iterator<Item = usize>) -> Option<Ratio> {
        let percents = offsets.filter_map(|offset| self.short(offset)).filter(|&percent| percent <= 100.0);
        let (sum, count) = percents.fold((0.0, 0.0), |(sum, count), percent| (sum + percent, count + 1.0));
        (count > 0.0).then(|| Ratio(sum / count / 100.0))
    }

    fn status(&self, offset: usize) -> Option<Throttling> {
        let bits = u64::from_le_bytes(self.field(offset)?);
        let any = |mask: u64| bits & mask != 0;
        Some(Throttling::Now { power: any(POWER_BITS), thermal: any(THERMAL_BITS), hotspot: any(HOTSPOT_BIT) })
    }

    fn residency(&self, power: &[usize], thermal: &[usize]) -> Option<Throttling> {
        let sum = |offsets: &[usize]| {
            offsets.iter().filter_map(|&offset| self.field(offset)).map(u32::from_le_bytes).reduce(u32::wrapping_add)
        };
        Some(Throttling::Residency { power: sum(power)?, thermal: sum(thermal)? })
    }

    fn discrete(&self, edge: usize, activity: usize, power: usize, throttling: Option<Throttling>) -> GpuMetrics {
        GpuMetrics {
            edge: self.degrees(edge),
            hotspot: self.degrees(edge + 2),
            memory: self.degrees(edge + 4),
            activity: self.percent(activity),
            power: self.short(power).map(Watts),
            clock: self.megahertz(54),
            throttling,
            ..GpuMetrics::default()
        }
    }

    fn instinct(&self, throttling: Option<Throttling>) -> GpuMetrics {
        GpuMetrics {
            hotspot: self.degrees(4),
            memory: self.degrees(6),
            power: self.short(10).map(Watts),
            activity: self.percent(12),
            throttling,
            ..GpuMetrics::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{GpuMetrics, Throttling, parse};
    use crate::model::units::{Celsius, Hertz, Ratio, Watts};

    /// A table in which every field but those given is unsupported.
    fn table(version: [u8; 2], size: u16, fields: &[(usize, &[u8])]) -> Vec<u8> {
        let mut bytes = vec![0xff; size.into()];
        bytes[..2].copy_from_slice(&size.to_le_bytes());
        bytes[2..4].copy_from_slice(&version);
        for (offset, value) in fields {
            bytes[*offset..][..value.len()].copy_from_slice(value);
        }
        bytes
    }

    #[test]
    fn each_status_bit_has_its_reason() {
        let status = |bit: u32| parse(&table([1, 3], 120, &[(112, &(1u64 << bit).to_le_bytes())])).unwrap().throttling;
        let now = |power, thermal, hotspot| Some(Throttling::Now { power, thermal, hotspot });
        for bit in [0, 7, 16, 22, 23] {
            assert_eq!(status(bit), now(true, false, false), "bit {bit}");
        }
        for bit in [32, 34, 35, 45, 47] {
            assert_eq!(status(bit), now(false, true, false), "bit {bit}");
        }
        for bit in [21, 33, 46, 56, 57] {
            assert_eq!(status(bit), now(false, false, false), "bit {bit}");
        }
        assert_eq!(status(36), now(false, false, true));
    }

    #[test]
    fn unsupported_fields_are_absent_in_every_version() {
        let versions = (0..=8).map(|content| [1, content]).chain((0..=4).map(|content| [2, content])).chain([[3, 0]]);
        for version in versions {
            assert_eq!(parse(&table(version, 264, &[])), Some(GpuMetrics::default()), "{version:?}");
        }
        assert_eq!(parse(&table([1, 9], 264, &[])), None);
    }

    #[test]
    fn the_stated_size_is_trusted_over_the_file_length() {
        let mut padded = table([2, 2], 120, &[(4, &4150u16.to_le_bytes()), (40, &12_500u16.to_le_bytes())]);
        padded.resize(4096, 0);
        let expected = GpuMetrics { edge: Some(Celsius(41.5)), power: Some(Watts(12.5)), ..GpuMetrics::default() };
        assert_eq!(parse(&padded), Some(expected));
        assert_eq!(parse(&padded[..100]), None);
    }

    #[test]
    fn strix_gives_its_npu_and_residencies() {
        let fields: [(usize, &[u8]); 5] = [
            (46, &[80, 0, 40, 0, 0, 0, 0, 0]),
            (224, &2400u16.to_le_bytes()),
            (236, &70u32.to_le_bytes()),
            (244, &9u32.to_le_bytes()),
            (248, &5u32.to_le_bytes()),
        ];
        let metrics = parse(&table([3, 0], 264, &fields)).unwrap();
        assert_eq!(metrics.npu_activity, Some(Ratio(0.3)));
        assert_eq!(metrics.clock_limit, Some(Hertz(2.4e9)));
        assert_eq!(metrics.throttling, Some(Throttling::Residency { power: 70, thermal: 5 }));
    }

    #[test]
    fn instinct_residencies_move_between_versions() {
        for (version, power) in [([1, 6], 40), ([1, 7], 48), ([1, 8], 48)] {
            let bytes = table(version, 400, &[(power, &3u32.to_le_bytes()), (power + 4, &8u32.to_le_bytes())]);
            assert_eq!(parse(&bytes).unwrap().throttling, Some(Throttling::Residency { power: 3, thermal: 8 }));
        }
    }
}
