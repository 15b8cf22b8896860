//! Receives what programs do: their kernels, transfers, frames and threads.

mod connection;
mod event;
mod follower;
pub mod frame_logs;
mod quota;
mod receiver;
mod socket;
mod threads;

pub use event::{Event, EventSink, FrameLog, ProgramId, ThreadUsage};
pub use follower::Follower;
pub use quota::quota_component;
pub use receiver::{Audience, Receiver};
pub use socket::Socket;
