//! `top`: an exporter's status in a terminal.

mod client;
mod screen;
mod terminal;
mod widgets;

pub use client::{Client, Credentials};
pub use screen::{Screen, snapshot};
pub use terminal::run;

use crate::status::Status;

pub struct Update {
    pub status: Status,
    /// Where it came from, in words.
    pub origin: String,
}
