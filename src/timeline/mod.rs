//! Hardware readings and programs' events on one clock.

mod current;

pub use self::current::Current;
use crate::hardware::Sample;
use crate::workload::{Event, ProgramId};

/// Everything that a timeline is built from, and so everything that a recording holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Hardware(Sample),
    Program(ProgramId, Vec<Event>),
}
