//! A pipeline's input, written down.

mod allowance;
mod format;
mod reader;
mod writer;

pub use format::{Header, MAGIC, VERSION};
pub use reader::{ReadSummary, Reader};
pub use writer::{Chunk, Recorder};
