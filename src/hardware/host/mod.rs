//! A driver's view of the machine. Every access to a file goes through here, so that it can be watched for
//! blocking, repeated to notice changes, explained by `doctor`, and saved in a capture.

mod access_log;
mod attribute;
mod discovery;
mod files;
mod machine;
mod node;
mod read;
mod slow;
mod watch;

pub use self::access_log::{Access, AccessKind};
pub use self::attribute::Attribute;
pub use self::discovery::{Advice, Host};
pub use self::files::Journal;
pub(super) use self::machine::Machine;
pub use self::node::Node;
pub(super) use self::watch::{SampleRound, ThreadWatch};
