//! Receives what programs do: their kernels, transfers, frames and threads.

mod connection;
mod follower;
pub mod frame_logs;
mod quota;
mod receiver;
mod socket;
mod threads;

pub use follower::Follower;
pub use receiver::{Audience, Receiver};
pub use socket::Socket;
