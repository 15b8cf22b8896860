//! Follows the text of TI's tools, and keeps its latest values.

mod command;
mod input;
mod nodes;
mod values;

pub use input::{FeedInput, FeedReader, FeedState};
pub use values::FeedValues;
