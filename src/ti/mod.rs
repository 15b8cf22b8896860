//! TI Jacinto SoCs (TDA4x, AM6xA), whose loads only the cores' firmware knows: asked over RPMsg on Linux, or read
//! from the text of TI's tools on any system.

pub mod capacity;
pub mod console;
pub mod feed;
pub(crate) mod publish;
pub mod report;
pub mod rpmsg;
mod soc;

use std::path::PathBuf;
use std::time::Duration;

pub use feed::FeedInput;
pub use soc::{Soc, TiCore};

#[derive(Clone, Debug)]
pub struct TiSettings {
    pub devfs: PathBuf,
    /// Whether the load windows, which all readers share, are restarted after each reading.
    pub reset: bool,
    /// Takes the place of RPMsg.
    pub feed: Option<FeedInput>,
    /// How long a value from the feed holds.
    pub feed_timeout: Duration,
    pub goal: capacity::Goal,
}

impl Default for TiSettings {
    fn default() -> Self {
        let feed_timeout = Duration::from_secs(10);
        Self { devfs: "/dev".into(), reset: true, feed: None, feed_timeout, goal: capacity::Goal::default() }
    }
}
