//! A file is [`MAGIC`], a version byte, and gzip members that each hold whole entries in postcard's encoding. Each
//! member has its own checksum, so a file that was cut short or damaged loses only its end.
//!
//! From format 2, each entry follows its length. A reader passes over entries that it does not know, and over what
//! follows the fields that it knows, so neither needs a new version. The first member may have a gzip comment, in which
//! an incident has its summary.

use serde::{Deserialize, Serialize};

use crate::model::{Time, WallClock};

pub const MAGIC: &[u8] = b"accel-exporter recording\n";
pub const VERSION: u8 = 2;

/// It has neither the program's arguments nor its environment, which hold secrets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub start: WallClock,
    pub exporter_version: String,
    pub host: String,
}

impl Header {
    pub fn new(start: WallClock) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self { start, exporter_version: env!("CARGO_PKG_VERSION").into(), host }
    }
}

/// Postcard stores a variant's position and no names: add variants at the end, and change none.
/// Times and durations are in nanoseconds.
#[derive(Debug, Serialize, Deserialize)]
pub enum Entry<'a> {
    /// The first entry of format 1, and the second from then on.
    Settings {
        frame_kernel: Option<&'a str>,
    },
    /// Signals are numbered in the order of these entries. A signal with an owner has that one's values after its own.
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
    /// The first entry.
    Header(Header),
    /// Of the `Threads` entry that follows: each one's id, name and CPU time.
    BusiestThreads(#[serde(borrow)] Vec<(u32, &'a str, u64)>),
    /// Of the `Started` entry that follows, where it is known: the values of `Owner::LABELS`.
    Owner(#[serde(borrow)] [&'a str; 4]),
    /// Never written. New variants go before it.
    #[serde(other)]
    Unknown,
}
