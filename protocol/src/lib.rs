//! The records that a probe sends to an exporter, their encoding, and where they are sent.
//!
//! A stream is [`HEADER`] and then records, each a tag, a length and that many bytes. A reader skips
//! tags that it does not know and bytes after the fields that it knows, so either side may be newer.

mod address;
pub mod app_name;
mod budget;
mod decode;
mod encode;
pub mod env;
mod record;
mod wire;

pub use address::{Address, AddressError, DEFAULT_ADDRESS};
pub use budget::Budget;
pub use decode::{DecodeError, Decoder};
pub use encode::shorten;
pub use record::{DeviceKind, Direction, LossReason, OperationKind, PciAddress, Record};
pub use wire::{HEADER, MAX_NAME_BYTES, MAX_RECORD_BYTES};
