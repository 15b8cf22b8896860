//! What was measured in support of a cause.

use accel_protocol::OperationKind;

use crate::model::ThrottleReason;
use crate::model::units::{Celsius, Watts};

/// A value on both sides of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shift {
    pub before: f64,
    pub after: f64,
}

impl Shift {
    pub fn rise(self) -> f64 {
        self.after - self.before
    }

    /// Infinite for something new.
    pub fn factor(self) -> f64 {
        if self.after == self.before { 1.0 } else { self.after / self.before }
    }
}

/// Seconds, counts and bytes are for one frame; loads and shares go from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    Throttled {
        component: Component,
        reason: ThrottleReason,
        fall: Option<ClockFall>,
        at_seconds: Option<f64>,
    },
    NearTrip(SensorPeak),
    CapNearTrip(SensorPeak),
    CapFarFromTrips,
    CapWithTripsUnread,
    PeakPower(Watts),
    AtPowerLimit(Watts),
    Governor {
        component: Component,
        fall: ClockFall,
        idle_share: Option<f64>,
    },
    ClockFell {
        component: Component,
        fall: ClockFall,
    },
    /// `load` is given where the governor asks for less of an idle core.
    FullSpeedAsked {
        governor: String,
        load: Option<f64>,
    },
    CpuPowerUnread,
    LimitsUnread,
    Temperature {
        celsius: Shift,
    },
    Migration {
        to_core: Option<String>,
        share: Shift,
    },
    CpusUsed(Shift),
    RunQueue {
        seconds: Shift,
    },
    OthersOnCpus {
        cpus_used: Shift,
        cpus: usize,
    },
    NoOthersOnCpus,
    OtherAppOnDevice {
        app: String,
        device: Component,
        share: Shift,
    },
    DeviceLoad {
        device: Component,
        load: Shift,
        own_share: Shift,
    },
    MemoryBound {
        device: Component,
        bandwidth: Shift,
    },
    SmsIdle {
        device: Component,
        idle: Shift,
    },
    NewOperation {
        operation: OperationKind,
        seconds: f64,
    },
    Launches {
        operation: OperationKind,
        count: Shift,
    },
    Work {
        operation: OperationKind,
        items_or_bytes: Shift,
    },
    SameWorkSlower {
        operation: OperationKind,
        seconds: Shift,
    },
    /// `factor` is that of the other kernels' work which grew.
    SlowerWithOthersWork {
        operation: OperationKind,
        seconds: Shift,
        factor: f64,
    },
    OtherKernelsHeld,
    ClockHeld,
    Commands {
        count: Shift,
    },
    Queueing {
        seconds: Shift,
    },
    OverlapLost,
    HostBlocked {
        host_seconds: Shift,
        cpu_seconds: Shift,
        /// Whether that is the whole process's, and not only what it used outside the device's calls.
        with_waits: bool,
    },
    IrregularGaps,
    HostWork {
        cpu_seconds: Shift,
        cores: CoreSpeed,
    },
    Thread {
        id: u32,
        name: String,
        cpu_seconds: Shift,
    },
    HostWorkWithDeviceWork {
        cpu_seconds: Shift,
    },
    Busy(Busy),
    Collective {
        operation: OperationKind,
        seconds: Shift,
    },
    CopiesBetweenDevices {
        seconds: Shift,
    },
    Compiling {
        seconds: Shift,
    },
    NoPhasesInLog {
        device_load: Option<Shift>,
    },
    /// Nothing that could be read changed, and these could not be read.
    Unread(Vec<Missing>),
}

/// What a frame log says of how long the GPU and the CPU worked on a frame.
#[derive(Clone, Debug, PartialEq)]
pub enum Busy {
    Gpu { seconds: Shift, from_load: bool },
    Cpu { seconds: Shift },
    ClockNotLogged,
    GpuKeptUp,
    NeitherGrew,
    BothGrew,
}

/// The most telling name that a piece of hardware has.
#[derive(Clone, Debug, PartialEq)]
pub enum Component {
    System,
    Program,
    /// The only core of its kind, or a device's model.
    Model(String),
    /// One of several kinds of core.
    Cluster(String),
    /// By their ids, for want of a model.
    Cpu(String),
    Device(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClockFall {
    pub hertz: Shift,
    /// Given unless it is the clock that code runs on.
    pub clock: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SensorPeak {
    pub name: String,
    pub temperature: Celsius,
    pub headroom: Celsius,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CoreSpeed {
    Same,
    Slower,
    Unread,
}

/// A reading that would have helped.
#[derive(Clone, Debug, PartialEq)]
pub enum Missing {
    CpuClocks,
    CpuLimits,
    Temperatures,
    Threads,
    Clock(Component),
    Limits(Component),
    Load(Component),
    Collector(String),
}

/// The part of a frame that grew.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    HostWork,
    HostBlocked,
    Kernels { device_kind: Option<String> },
    Transfers,
    Queueing,
    Compilation,
    WholeFrame,
}
