//! What can be expected of a CPU's governor.

/// When it lowers the clock that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slows {
    Never,
    WhenIdle,
    AtAnyLoad,
}

impl Slows {
    /// Recordings store these.
    pub fn name(self) -> &'static str {
        match self {
            Self::Never => "never",
            Self::WhenIdle => "when_idle",
            Self::AtAnyLoad => "at_any_load",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Never, Self::WhenIdle, Self::AtAnyLoad].into_iter().find(|slows| slows.name() == name)
    }
}
