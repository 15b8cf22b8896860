//! A pipeline's input, written down.

mod allowance;
mod format;
mod reader;
mod ring;
mod writer;

pub use format::{Header, MAGIC, VERSION};
pub use reader::{ReadSummary, Reader, comment_of};
pub use ring::{Excerpt, Recording, Ring};
pub use writer::{Chunk, Recorder};
