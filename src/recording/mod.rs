//! A timeline's input, written down.
//!
//! A file is [`MAGIC`], a version byte, and gzip members that each hold whole entries in postcard's encoding. Each
//! member has its own checksum, so a file that was cut short or damaged loses only its end.

mod reader;
mod writer;

use serde::{Deserialize, Serialize};

pub use reader::{Replay, replay};
pub use writer::{Chunk, Recorder};

use crate::model::Time;

pub const MAGIC: &[u8] = b"accel-exporter recording\n";
const VERSION: u8 = 1;

/// Postcard stores a variant's position and no names: add variants at the end, and change none.
/// Times and durations are in nanoseconds.
#[derive(Debug, Serialize, Deserialize)]
enum Entry<'a> {
    /// The first entry.
    Settings {
        frame_kernel: Option<&'a str>,
    },
    /// Signals are numbered in the order of these entries.
    Signal {
        quantity: &'a str,
        labels: Vec<&'a str>,
    },
    Sample {
        source: &'a str,
        at: Time,
        took: u64,
        valid_for: u64,
        success: bool,
        readings: Vec<(u32, f64)>,
    },
    Started {
        program: u64,
        app: &'a str,
    },
    /// Records in the probe protocol's encoding.
    Probe {
        program: u64,
        records: &'a [u8],
    },
    Frame {
        program: u64,
        log: &'a str,
        end: Time,
        duration: u64,
    },
    Threads {
        program: u64,
        since: Time,
        at: Time,
        process_cpu: u64,
        run_queue: u64,
        on_cpus: Vec<(u32, u64)>,
    },
    Ended {
        program: u64,
    },
    /// The last entry of a whole file.
    End,
}
