//! Why a component is held back, and the components that are not hardware.

/// The component that stands for the whole machine.
pub const SYSTEM: &str = "system";

/// The `component` that an app's quota is reported under.
pub fn quota_component(app: &str) -> String {
    format!("app:{app}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ThrottleReason {
    Thermal,
    Power,
    Voltage,
    Quota,
    /// The limit was lowered and nothing says why.
    Cap,
}

impl ThrottleReason {
    pub const ALL: [Self; 5] = [Self::Thermal, Self::Power, Self::Voltage, Self::Quota, Self::Cap];

    pub fn name(self) -> &'static str {
        match self {
            Self::Thermal => "thermal",
            Self::Power => "power",
            Self::Voltage => "voltage",
            Self::Quota => "quota",
            Self::Cap => "cap",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|reason| reason.name() == name)
    }
}
