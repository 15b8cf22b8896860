//! The records that a probe sends to an exporter, their encoding, and where they are sent.
//!
//! A stream is [`HEADER`] and then records, each a tag, a length and that many bytes. A reader skips
//! tags that it does not know and bytes after the fields that it knows, so either side may be newer.
//!
//! # Adding a record
//!
//! Code that uses this crate must keep compiling, and its types are exhaustive: none of them gains a variant or a
//! field. A new record gets a new tag, and is a variant of [`Message`], which [`Decoder::next_message`] returns and
//! [`Decoder::decode`] skips.
//! More about an existing device or operation is a new record too, which names it by its id.

mod address;
pub mod app_name;
mod budget;
mod decode;
mod encode;
pub mod env;
#[doc(hidden)]
pub mod ld_cache;
mod message;
mod record;
mod wire;

pub use address::{Address, AddressError, DEFAULT_ADDRESS};
pub use budget::Budget;
pub use decode::{DecodeError, Decoder};
pub use encode::shorten;
pub use message::{Message, SUBMISSION};
pub use record::{DeviceKind, Direction, LossReason, OperationKind, PciAddress, Record};
pub use wire::{HEADER, MAX_NAME_BYTES, MAX_RECORD_BYTES};
