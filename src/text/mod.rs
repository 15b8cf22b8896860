//! Other tools' logs as lines of text, from a whole file or from one that is still being written.

mod command;
mod lines;
mod tail;

pub use command::each_line_of_command;
pub use lines::{Lines, each_line, wait_readable};
pub use tail::{Change, Tail};
