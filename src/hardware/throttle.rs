//! What it means to be held back.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
