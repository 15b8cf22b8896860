//! The records that came after the first release.

use crate::Record;

/// On a device whose API is `vulkan`, the kernel that stands for each batch of command buffers. The device's other
/// kernels run within it, so their time is a part of its own.
pub const SUBMISSION: &str = "(submission)";

/// Anything on a probe's connection. Host times are nanoseconds on `CLOCK_MONOTONIC`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    Record(Record),
    /// A thread that launches kernels built a program, a module or a pipeline until `at`, and none was launched meanwhile.
    Compilation {
        at: u64,
        duration: u64,
    },
    /// Of the next [`Record::Host`]'s CPU time, that of the threads which launch kernels. It is sent where a device is
    /// the CPU, whose driver's threads use the same process's time.
    SubmitterCpu {
        cpu: u64,
    },
    /// The API through which a device is used, unless it is `opencl`; and how much too long its timings may read.
    Api {
        device: u32,
        name: String,
        timing_error: u64,
    },
    /// A named range of the program's time began.
    Range {
        at: u64,
        name: String,
        /// The length of the prefix by which the user named frames, if the name has it; else 0.
        chosen: u32,
        /// The most bytes with which the name of a range around it begins too.
        shared: u32,
    },
    RangeEnd {
        at: u64,
        began_at: u64,
    },
    /// A sentence for the user.
    Notice {
        text: String,
    },
    /// This operation, which has just been defined, is a transfer from one device to another.
    BetweenDevices {
        operation: u32,
    },
    /// A frame was handed to the display, or the first one began.
    Present {
        at: u64,
        /// Whether the display takes one frame a refresh.
        vsync: bool,
    },
    /// A [`Record::Timing`] and its queue. They are sent as one record, so that neither is lost alone.
    OnQueue {
        timing: Record,
        /// Any number that tells a device's queues or streams apart.
        queue: u32,
    },
}

impl From<Record> for Message {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}
