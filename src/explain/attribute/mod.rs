//! Why a frame got slower. `causes/` finds the suspects, and `phases` gives each phase's growth to them.

mod activity;
mod busy_times;
mod causes;
mod comparison;
mod host;
mod phases;
mod side;
mod suspect;

pub use comparison::Comparison;
pub use phases::attribute;
pub use side::{Side, Threads, without_noise};
