//! The Jacinto SoCs and their cores.

use crate::model::units::PerSecond;

/// A core, by the lower-case name that TI's tools give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TiCore(&'static str);

const CORE_NAMES: [&str; 16] = [
    "c7x_1", "c7x_2", "c7x_3", "c7x_4", "c6x_1", "c6x_2", "mcu1_0", "mcu1_1", "mcu2_0", "mcu2_1", "mcu3_0", "mcu3_1",
    "mcu4_0", "mcu4_1", "mcu_r5", "mpu1_0",
];

impl TiCore {
    /// Has an MMA on every SoC, and is where TIDL runs by default.
    pub const FIRST_C7X: Self = Self("c7x_1");

    /// Also takes QNX's spellings (`C7X_1`, `C66X_1`) and tiperfoverlay's `mpu`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase().replace("c66x", "c6x").replace('-', "_");
        let name = if name == "mpu" { "mpu1_0" } else { &name };
        CORE_NAMES.into_iter().find(|known| *known == name).map(Self)
    }

    /// The core that an OpenVX target such as `DSP_C7-1_PRI_2` runs on. `None` for a hardware accelerator's.
    pub fn of_target(target: &str, soc: Option<&Soc>) -> Option<Self> {
        let target = target.to_ascii_lowercase();
        let target = target.split("_pri_").next()?;
        if let Some(number) = target.strip_prefix("dsp_c7-") {
            return Self::from_name(&format!("c7x_{number}"));
        }
        if target.starts_with("a72-") || target.starts_with("mpu-") {
            return Self::from_name("mpu");
        }
        let plain_dsp = soc.and_then(|soc| soc.dsp_targets.iter().find(|(name, _)| *name == target));
        Self::from_name(plain_dsp.map_or(target, |(_, core)| core))
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn is_dsp(self) -> bool {
        self.0.starts_with('c')
    }

    pub fn has_mma(self, soc: Option<&Soc>) -> bool {
        soc.map_or(self == Self::FIRST_C7X, |soc| soc.mma_cores.contains(&self.0))
    }

    pub fn kind_and_model(self, soc: Option<&Soc>) -> (&'static str, &'static str) {
        match &self.0[..3] {
            "c7x" if self.has_mma(soc) => ("npu", "C7x+MMA"),
            "c7x" => ("dsp", "C7x"),
            "c6x" => ("dsp", "C66x"),
            "mcu" => ("mcu", "Cortex-R5F"),
            _ => ("cpu", "Cortex-A"),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Soc {
    pub name: &'static str,
    /// The kernel's family name where it differs, and the parts that contain this SoC.
    other_names: &'static [&'static str],
    /// Each remote core's Linux platform device.
    devices: &'static [(&'static str, &'static str)],
    mma_cores: &'static [&'static str],
    /// Where the OpenVX targets that name no core run.
    dsp_targets: &'static [(&'static str, &'static str)],
    /// Of the fastest part, at 8 bits.
    pub peak_tops: f64,
    pub ddr_max: PerSecond,
    hwa_cores: &'static [&'static str],
    ddr_core: &'static str,
    /// Where the performance service may listen. Never 13: that port controls OpenVX.
    pub ports: &'static [u32],
}

const J7_DEVICES: &[(&str, &str)] = &[
    ("41000000.r5f", "mcu1_0"),
    ("41400000.r5f", "mcu1_1"),
    ("5c00000.r5f", "mcu2_0"),
    ("5d00000.r5f", "mcu2_1"),
    ("5e00000.r5f", "mcu3_0"),
    ("5f00000.r5f", "mcu3_1"),
    ("5900000.r5f", "mcu4_0"),
    ("5a00000.r5f", "mcu4_1"),
    ("4d80800000.dsp", "c6x_1"),
    ("4d81800000.dsp", "c6x_2"),
    ("64800000.dsp", "c7x_1"),
    ("65800000.dsp", "c7x_2"),
    ("66800000.dsp", "c7x_3"),
    ("67800000.dsp", "c7x_4"),
];

const J721E: Soc = Soc {
    name: "J721E",
    other_names: &["TDA4VM"],
    devices: J7_DEVICES,
    mma_cores: &["c7x_1"],
    dsp_targets: &[("dsp-1", "c6x_1"), ("dsp-2", "c6x_2")],
    peak_tops: 8.0,
    ddr_max: PerSecond(17_064e6),
    hwa_cores: &["mcu2_0", "mcu2_1"],
    ddr_core: "mcu2_1",
    ports: &[21],
};

const J721S2: Soc = Soc {
    name: "J721S2",
    other_names: &["TDA4AL", "TDA4VE", "TDA4VL", "AM68A"],
    dsp_targets: &[("dsp-1", "c7x_2")],
    ddr_max: PerSecond(34_128e6),
    ..J721E
};

const J784S4: Soc = Soc {
    name: "J784S4",
    other_names: &["TDA4VH", "AM69A"],
    mma_cores: &["c7x_1", "c7x_2", "c7x_3", "c7x_4"],
    dsp_targets: &[],
    peak_tops: 32.0,
    ddr_max: PerSecond(68_256e6),
    hwa_cores: &["mcu2_0", "mcu2_1", "mcu4_0"],
    ..J721E
};

const J742S2: Soc = Soc {
    name: "J742S2",
    other_names: &[],
    mma_cores: &["c7x_1", "c7x_2", "c7x_3"],
    peak_tops: 24.0,
    ddr_max: PerSecond(34_128e6),
    ..J784S4
};

const J722S: Soc = Soc {
    name: "J722S",
    other_names: &["TDA4VEN", "TDA4AEN", "AM67A"],
    devices: &[
        ("78000000.r5f", "mcu1_0"),
        ("78400000.r5f", "mcu2_0"),
        ("79000000.r5f", "mcu_r5"),
        ("7e000000.dsp", "c7x_1"),
        ("7e200000.dsp", "c7x_2"),
    ],
    mma_cores: &["c7x_1", "c7x_2"],
    dsp_targets: &[],
    peak_tops: 4.0,
    hwa_cores: &["mcu2_0"],
    ddr_core: "mcu2_0",
    ..J721E
};

const AM62A: Soc = Soc {
    name: "AM62A",
    other_names: &["AM62AX", "AM62A7", "AM62A3"],
    devices: &[("78000000.r5f", "mcu1_0"), ("79000000.r5f", "mcu_r5"), ("7e000000.dsp", "c7x_1")],
    mma_cores: &["c7x_1"],
    dsp_targets: &[],
    peak_tops: 2.0,
    ddr_max: PerSecond(14_928e6),
    hwa_cores: &["mcu1_0"],
    ddr_core: "mcu1_0",
    // The service and the echo test swapped ports between SDK 9.2 and 11.1.
    ports: &[21, 14],
};

impl Soc {
    pub const ALL: [&'static Self; 6] = [&J721E, &J721S2, &J784S4, &J742S2, &J722S, &AM62A];

    /// By its own name, the kernel's, or a part number.
    pub fn from_name(name: &str) -> Option<&'static Self> {
        let is_named = |known: &&str| known.eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(|soc| is_named(&soc.name) || soc.other_names.iter().any(is_named))
    }

    /// TI's text never names the SoC, but the cores that it lists mostly tell.
    pub fn from_cores(cores: impl Iterator<Item = TiCore> + Clone) -> Option<&'static Self> {
        let has = |name: &str| cores.clone().any(|core| core.0 == name);
        Some(match () {
            () if has("c6x_1") || has("c6x_2") => &J721E,
            () if has("c7x_4") => &J784S4,
            () if has("c7x_3") => &J742S2,
            () if has("mcu4_0") || has("mcu4_1") => &J784S4,
            () if has("c7x_2") && has("mcu2_1") => &J721S2,
            () if has("c7x_2") && has("mcu2_0") => &J722S,
            () if has("c7x_1") && has("mcu1_0") && !has("mcu2_0") && !has("mcu2_1") => &AM62A,
            () => return None,
        })
    }

    /// Which SoC of this family a board has: the kernel calls a J742S2 a J784S4. `board` is its description.
    pub fn member(&'static self, board: &str, cores: &[TiCore]) -> &'static Self {
        if *self != J784S4 {
            return self;
        }
        let board = board.to_ascii_uppercase();
        let named = [&J742S2, &J784S4].into_iter().find(|soc| board.contains(soc.name));
        named.or_else(|| Self::from_cores(cores.iter().copied()).filter(|soc| **soc == J742S2)).unwrap_or(self)
    }

    pub fn core_at(&self, platform_device: &str) -> Option<TiCore> {
        self.devices.iter().find(|(device, _)| *device == platform_device).map(|(_, core)| TiCore(core))
    }

    pub fn mma_count(&self) -> usize {
        self.mma_cores.len()
    }

    pub fn drives_hwas(&self, core: TiCore) -> bool {
        self.hwa_cores.contains(&core.0)
    }

    /// SDK 8.0 and earlier, which ran on the J721E alone, counted on another core.
    pub fn counts_ddr(&self, core: TiCore, before_sdk_8_2: bool) -> bool {
        core.0 == if before_sdk_8_2 && *self == J721E { "mcu2_0" } else { self.ddr_core }
    }
}

#[cfg(test)]
mod tests {
    use super::{Soc, TiCore};

    fn soc_of(cores: &str) -> Option<&'static str> {
        Soc::from_cores(cores.split(' ').map(|name| TiCore::from_name(name).unwrap())).map(|soc| soc.name)
    }

    #[test]
    fn the_listed_cores_tell_the_soc() {
        assert_eq!(soc_of("mpu1_0 mcu2_0 mcu2_1 C66X_1 C66X_2 C7X_1"), Some("J721E"));
        assert_eq!(soc_of("mpu1_0 mcu2_0 mcu2_1 C7X_1 C7X_2"), Some("J721S2"));
        assert_eq!(soc_of("mcu2_0 mcu2_1 mcu4_0 c7x_1 c7x_2 c7x_3 c7x_4"), Some("J784S4"));
        assert_eq!(soc_of("mcu2_0 mcu2_1 mcu4_0 c7x_1 c7x_2 c7x_3"), Some("J742S2"));
        assert_eq!(soc_of("mpu mcu2_0 c7x_1 c7x_2"), Some("J722S"));
        assert_eq!(soc_of("mpu mcu1_0 c7x_1"), Some("AM62A"));
        assert_eq!(soc_of("c7x_1"), None);
        assert_eq!(soc_of("c7x_1 c7x_2"), None);
    }

    #[test]
    fn targets_map_to_the_cores_of_each_soc() {
        let core = |target, soc| TiCore::of_target(target, Soc::from_name(soc)).map(TiCore::name);
        assert_eq!(core("DSP_C7-1_PRI_8", "unknown"), Some("c7x_1"));
        assert_eq!(core("DSP_C7-3", "TDA4VH"), Some("c7x_3"));
        assert_eq!(core("DSP-1", "tda4al"), Some("c7x_2"));
        assert_eq!(core("DSP-1", "J721E"), Some("c6x_1"));
        assert_eq!(core("DSP-1", "unknown"), None);
        assert_eq!(core("MCU2-0", "J721E"), Some("mcu2_0"));
        assert_eq!(core("A72-1", "J721E"), Some("mpu1_0"));
        assert_eq!(core("VPAC_MSC1", "J721E"), None);
    }
}
