//! Follows the text of TI's tools, and keeps its latest values.

mod board;
mod command;
mod input;
mod nodes;

pub use board::Board;
pub use input::{Input, Reader, Shared};
