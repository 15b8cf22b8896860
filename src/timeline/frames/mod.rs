//! A program's frames: inferred from its launches, built from its records, and split into phases.

pub mod activity;
mod builder;
mod frame;
pub mod framing;
mod inference;
mod intervals;
mod overlap;
mod pace;

pub use builder::Operation;
pub use frame::{Frame, FrameSource, Phase, Spent, Usage};
pub use framing::frame_kernels;
pub use pace::Pace;
