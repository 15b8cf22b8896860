//! Receives what programs do: their kernels, transfers, frames and threads.

mod cgroup_tree;
mod connection;
pub mod frame_logs;
mod holder;
mod process_sampler;
mod quota;
mod receiver;
mod socket;
mod threads;

pub use holder::Holder;
pub use process_sampler::ProcessSampler;
pub use quota::Quotas;
pub use receiver::{AllowedPeers, Receiver};
pub use socket::Socket;
