//! The physical devices that the program uses.

use std::sync::OnceLock;

use accel_protocol::{DeviceKind, Record};

use super::lock::Lock;

pub const MAX_DEVICES: usize = 64;

static DEVICES: [OnceLock<Box<(u64, Record)>>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
static ADDING: Lock<()> = Lock::new(());

/// The id of the device with this key, which `definition` gets if it is new. `None` past the limit.
pub fn register(key: u64, definition: impl FnOnce(u32) -> Record) -> Option<u8> {
    ADDING.with(|()| {
        let id = DEVICES.iter().position(|device| device.get().is_none_or(|known| known.0 == key))?;
        DEVICES[id].get_or_init(|| Box::new((key, definition(id as u32))));
        Some(id as u8)
    })
}

pub fn any_is_the_cpu() -> bool {
    let mut known = DEVICES.iter().map_while(OnceLock::get);
    known.any(|device| matches!(device.1, Record::Device { kind: DeviceKind::Cpu, .. }))
}

pub fn find(key: u64) -> Option<u8> {
    DEVICES.iter().map_while(OnceLock::get).position(|known| known.0 == key).map(|id| id as u8)
}

pub fn definition(id: usize) -> Option<Record> {
    Some(DEVICES.get(id)?.get()?.1.clone())
}
