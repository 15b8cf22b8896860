//! What every API shares. It knows a driver's objects only as keys, and calls it only through [`pending::Event`].

pub mod budget;
pub mod devices;
#[allow(unsafe_code)]
mod exports;
pub mod host;
pub mod interval;
pub mod key_cache;
pub mod launch;
pub mod lifecycle;
pub mod lock;
pub mod notices;
pub mod operations;
pub mod outbox;
pub mod panic;
pub mod pending;
pub mod primary;
pub mod ranges;
mod reporter;
pub mod settings;
mod status;
pub mod thrift;
mod unsent;
