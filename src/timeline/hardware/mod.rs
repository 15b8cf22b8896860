//! The hardware's latest readings, their history and its throttle episodes.

mod cores;
mod current;
mod episodes;
mod history;
mod layout;
mod track;

pub use cores::Core;
pub use current::Current;
pub use episodes::Throttle;
pub use history::{History, SIMULATION};
pub use track::Track;
