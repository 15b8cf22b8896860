//! Other tools' logs as lines of text, from a whole file or from one that is still being written.

mod command;
mod lines;
mod messages;
mod tail;

pub use command::each_line_of_command;
pub use lines::{Lines, each_line, wait_readable};
pub use messages::{messages_of, send_message};
pub use tail::{Change, Tail};
