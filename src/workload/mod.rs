//! Receives what programs do: their kernels, transfers, frames and threads.

mod event;

pub use event::{Event, EventSink, FrameLog, ProgramId, ThreadUsage};
