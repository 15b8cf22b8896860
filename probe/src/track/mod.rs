//! What the probe knows of the program: its devices, queues and kernels, and the commands in flight.

pub mod budget;
pub mod devices;
pub mod fork;
mod handle_cache;
pub mod host;
mod interval;
pub mod launch;
mod pause;
pub mod pending;
pub mod queue_properties;
pub mod queues;
pub mod registry;
mod unsent;
