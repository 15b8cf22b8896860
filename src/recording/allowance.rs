//! What a file may expand to, so that a small one cannot take much memory or time.
//!
//! Costs are about the bytes of memory that a thing takes once it is read. docs/limits.md states them.

use super::format::Entry;

const AT_FIRST: u64 = 16 << 20;
const FOR_A_BYTE_OF_FILE: u64 = 100;

pub const RECORD: u64 = 100;
const PROGRAM: u64 = 2000;
const LABEL: u64 = 32;
const CPU: u64 = 24;
const THREAD: u64 = 56;
/// Readings cost only time, since their history is bounded, and an idle host's compress very well.
const INFLATED_BYTES_FOR_ONE: u64 = 4;

#[derive(Default)]
pub struct Allowance {
    earned: u64,
    spent: u64,
}

impl Allowance {
    pub const UNLIMITED: Self = Self { earned: u64::MAX / 2, spent: 0 };

    pub fn add_chunk(&mut self, in_file: u64, inflated: usize) {
        self.earned += in_file * FOR_A_BYTE_OF_FILE;
        self.spent += inflated as u64 / INFLATED_BYTES_FOR_ONE;
    }

    /// `None` once it is overdrawn.
    pub fn spend(&mut self, cost: u64) -> Option<()> {
        self.spent += cost;
        (!self.is_overdrawn()).then_some(())
    }

    pub fn is_overdrawn(&self) -> bool {
        self.spent > AT_FIRST + self.earned
    }
}

/// Without the probe's records in it, which are paid for as they are decoded.
pub fn cost(entry: &Entry) -> u64 {
    RECORD
        + match entry {
            // The history keeps copies of labels.
            Entry::Signal { labels, .. } => labels.iter().map(|label| LABEL + 2 * label.len() as u64).sum(),
            Entry::Owner(labels) => labels.iter().map(|label| LABEL + 2 * label.len() as u64).sum(),
            Entry::Started { .. } => PROGRAM,
            Entry::Threads { on_cpus, .. } => CPU * on_cpus.len() as u64,
            Entry::BusiestThreads(threads) => threads.iter().map(|(_, name, _)| THREAD + name.len() as u64).sum(),
            _ => 0,
        }
}
