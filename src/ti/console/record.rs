//! What TI's tools report.

use crate::model::units::{Bytes, Celsius, PerSecond, Ratio, Seconds};
use crate::ti::soc::{Soc, TiCore};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DdrDirection {
    Read,
    Write,
}

impl DdrDirection {
    pub const ALL: [Self; 2] = [Self::Read, Self::Write];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

/// Over every execution since the application began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub mean: Seconds,
    pub min: Seconds,
    pub max: Seconds,
    pub executions: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeName {
    pub graph: String,
    /// The second node of one name in a graph is `NAME#2`.
    pub node: String,
    pub target: String,
}

impl NodeName {
    /// The core that it runs on, or else its target in lower case.
    pub fn device(&self, soc: Option<&Soc>) -> String {
        TiCore::of_target(&self.target, soc).map_or_else(|| self.target.to_lowercase(), |core| core.name().to_owned())
    }
}

/// What one line says.
#[derive(Clone, Debug, PartialEq)]
pub enum ConsoleRecord {
    /// `interrupts` is the share of hardware, then of software interrupts.
    Load {
        core: TiCore,
        total: Ratio,
        interrupts: Option<[Ratio; 2]>,
    },
    Task {
        core: TiCore,
        name: String,
        load: Ratio,
    },
    Heap {
        core: TiCore,
        name: String,
        size: Bytes,
        free: Bytes,
    },
    /// The list of hardware accelerators begins. It leaves out the idle ones.
    HwaHeading,
    Hwa {
        name: String,
        load: Ratio,
        pixels: PerSecond,
    },
    Ddr {
        direction: DdrDirection,
        mean: PerSecond,
        peak: Option<PerSecond>,
    },
    Graph {
        name: String,
        executions: u64,
    },
    Node {
        name: NodeName,
        timing: Timing,
    },
    PointTime {
        name: String,
        timing: Timing,
    },
    PointRate {
        name: String,
        rate: PerSecond,
    },
    Temperature {
        zone: String,
        name: String,
        value: Celsius,
    },
}

/// The performance point that TI's demos put around a whole frame.
pub const WHOLE_FRAME_POINT: &str = "TOTAL";

/// The application's frame rate among the rates of its performance points: `TOTAL`, or the only one.
pub fn frame_rate<'a>(points: impl Iterator<Item = (&'a str, PerSecond)>) -> Option<PerSecond> {
    let points: Vec<_> = points.collect();
    match points[..] {
        [(_, only)] => Some(only),
        _ => points.iter().find(|(name, _)| name.eq_ignore_ascii_case(WHOLE_FRAME_POINT)).map(|(_, rate)| *rate),
    }
}
