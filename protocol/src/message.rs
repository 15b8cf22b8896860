//! The records that came after the first release.

use crate::Record;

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
}

impl From<Record> for Message {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}
