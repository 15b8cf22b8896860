//! What a probe has to say. Host times are nanoseconds on `CLOCK_MONOTONIC`.

/// One message on a probe's connection.
///
/// A connection starts with [`Record::Hello`], and names each device and operation before it uses
/// its id. Counts and times are increases since the last record of their kind on this connection.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Hello {
        pid: u32,
        app: String,
    },
    Device {
        id: u32,
        name: String,
        vendor: String,
        kind: DeviceKind,
        pci: Option<PciAddress>,
    },
    /// A kernel, or a direction of transfer, on one device.
    Operation {
        id: u32,
        device: u32,
        kind: OperationKind,
    },
    /// Commands that were enqueued. Every command is in exactly one such record.
    Launches {
        operation: u32,
        /// When the last of them was enqueued if `exact`, else when they were collected.
        at: u64,
        exact: bool,
        count: u64,
        /// Work items of kernels, bytes of transfers.
        work: u64,
    },
    /// One command, from its event's timestamps. A rejected interval is `None`.
    Timing {
        operation: u32,
        enqueued_at: u64,
        /// Queued to start.
        wait: Option<u64>,
        /// Start to end.
        duration: Option<u64>,
        /// On the device's own clock, so that overlapping commands count once as busy time.
        device_start: Option<u64>,
        /// How many commands this one stands for: the inverse of its chance of being timed.
        weight: u32,
        work: u64,
    },
    /// How the program spent the time since the last such record, up to `at`.
    Host {
        at: u64,
        /// Time during which a thread was blocked in an OpenCL call.
        waiting: u64,
        /// The process's CPU time outside those waits.
        cpu: u64,
    },
    /// The program said that one frame ended and the next began.
    FrameMark {
        at: u64,
    },
    Temperature {
        device: u32,
        millicelsius: i32,
    },
    Losses {
        reason: LossReason,
        count: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OperationKind {
    Kernel(String),
    Transfer(Direction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    Read,
    Write,
    Copy,
    Fill,
    Map,
    Unmap,
    Migrate,
}

impl Direction {
    pub const ALL: [Self; 7] = [Self::Read, Self::Write, Self::Copy, Self::Fill, Self::Map, Self::Unmap, Self::Migrate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Map => "map",
            Self::Unmap => "unmap",
            Self::Migrate => "migrate",
        }
    }
}

/// `CL_DEVICE_TYPE`, with FPGAs told apart from other accelerators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Fpga,
    Accelerator,
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Fpga => "fpga",
            Self::Accelerator => "accelerator",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u8,
    pub device: u8,
    pub function: u8,
}

/// As sysfs writes it: `0000:3b:00.0`.
impl std::fmt::Display for PciAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { domain, bus, device, function } = self;
        write!(f, "{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LossReason {
    /// The exporter was absent or slow, and the probe's buffer was full.
    BufferFull,
    /// Too many commands were in flight to time another.
    TooManyPending,
    /// The driver gave a reversed, zero or absurd interval.
    BadTimestamp,
    /// The command failed, or was unfinished when the program ended.
    Unfinished,
}

impl LossReason {
    pub const ALL: [Self; 4] = [Self::BufferFull, Self::TooManyPending, Self::BadTimestamp, Self::Unfinished];

    pub fn name(self) -> &'static str {
        match self {
            Self::BufferFull => "buffer_full",
            Self::TooManyPending => "too_many_pending",
            Self::BadTimestamp => "bad_timestamp",
            Self::Unfinished => "unfinished",
        }
    }
}
