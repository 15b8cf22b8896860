//! The numbers that both directions of the encoding share. Released values never change.

use crate::{DeviceKind, Direction, LossReason};

/// Starts every stream. The last byte is the version, raised only for a change that a reader cannot skip.
pub const HEADER: &[u8] = b"ACCELPR\x01";
/// The most bytes in one encoded record, with its tag and length.
pub const MAX_RECORD_BYTES: usize = 1024;
/// The most bytes in the name of an app, device, vendor or kernel.
pub const MAX_NAME_BYTES: usize = 200;

pub const HELLO: u8 = 1;
pub const DEVICE: u8 = 2;
pub const OPERATION: u8 = 3;
pub const LAUNCHES: u8 = 4;
pub const TIMING: u8 = 5;
pub const HOST: u8 = 6;
pub const FRAME_MARK: u8 = 7;
pub const TEMPERATURE: u8 = 8;
pub const LOSSES: u8 = 9;
pub const COMPILATION: u8 = 10;
pub const SUBMITTER_CPU: u8 = 11;
pub const BETWEEN_DEVICES: u8 = 15;
pub const API: u8 = 16;
pub const RANGE: u8 = 17;
pub const RANGE_END: u8 = 18;
pub const NOTICE: u8 = 19;
pub const PRESENT: u8 = 24;

pub const KERNEL: u64 = 0;
pub const TRANSFER: u64 = 1;

// A value's code is its position, so their order is fixed.
pub const DIRECTIONS: [Direction; 7] = Direction::ALL;
pub const DEVICE_KINDS: [DeviceKind; 4] = [DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::Fpga, DeviceKind::Accelerator];
pub const LOSS_REASONS: [LossReason; 4] = LossReason::ALL;
