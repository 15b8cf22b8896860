//! A simulated phone that runs a camera app, for the demo and for measuring how often explanations are right.
//!
//! It produces only what the real sampler and probe would, and the analysis never sees its plan.

mod extras;
mod phone;
mod player;
mod scenario;
mod sensors;
mod trial;

pub use extras::add_extras;
pub use player::Simulation;
pub use scenario::{Fault, Rhythm, Scenario};
pub use trial::{Score, score};
