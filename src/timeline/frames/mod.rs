//! A program's frames: inferred from its launches, built from its records, and split into phases.

pub mod activity;
mod boundary;
mod builder;
mod chooser;
mod display;
mod frame;
pub mod framing;
mod inference;
mod intervals;
mod overlap;
mod pace;
mod pattern;

pub use builder::{Nesting, Operation};
pub use chooser::frame_kernels;
pub use frame::{Frame, FrameSource, Phase, Spent, Usage};
pub use pace::{Pace, has_irregular_gaps};
