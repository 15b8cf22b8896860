//! The records that a probe sends to an exporter.

mod record;

pub use record::{DeviceKind, Direction, LossReason, OperationKind, PciAddress, Record};
