//! Keeps a recording of each slowdown and bad hitch, for those who come hours later.

mod folder;
mod keeper;
mod summary;

pub use folder::{Folder, Incident};
pub use keeper::{Keeper, replay};
