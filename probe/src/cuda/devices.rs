//! Which GPU a stream's commands run on.

use std::ffi::{CStr, c_int};

use accel_protocol::{DeviceKind, Message, PciAddress, Record};

use super::conditions::Condition;
use super::driver::{self, Handle, Ordinal, SUCCESS, Status, ask};
use super::handles::{self, Stream};
use crate::core::key_cache::KeyCache;
use crate::core::{devices, lifecycle, notices, thrift};
use crate::os::clock::MICROSECOND;

/// Above any address, which other APIs use as keys.
const KEYS: u64 = 0xcda << 52;
const FORGOTTEN: u16 = u16::MAX;
/// How much too long a pair of events may read.
const EVENTS_ERROR: u64 = 5 * MICROSECOND;

/// By stream, or by context for the default streams.
static IDS: KeyCache<256> = KeyCache::new();

/// `None` without a context, and past the limit.
#[inline(never)]
pub unsafe fn of(stream: Stream) -> Option<u8> {
    // SAFETY: the stream is the program's.
    unsafe {
        let key = handles::key(if stream.is_default() { stream.context()? } else { stream.0 });
        IDS.get(key).and_then(|id| id.try_into().ok()).or_else(|| look_up(stream, key))
    }
}

#[cold]
unsafe fn look_up(stream: Stream, key: u64) -> Option<u8> {
    // SAFETY: the stream is the program's, and keeps its context alive.
    let id = register(unsafe { ordinal(stream.context()?) }?)?;
    IDS.insert(key, id.into());
    // SAFETY: the answer has a place.
    Condition::SeveralGpus.set(ask(|count| unsafe { driver::device_count(count) }) != Some(1));
    thrift::turn_on();
    lifecycle::start();
    Some(id)
}

pub fn forget(stream: Stream) {
    let key = handles::key(stream.0);
    if IDS.get(key).is_some() {
        IDS.insert(key, FORGOTTEN);
    }
}

pub unsafe fn ordinal(context: Handle) -> Option<Ordinal> {
    // SAFETY: the context is the program's.
    unsafe { driver::within(context, || ask(|device| driver::context_device(device))) }
}

fn key(device: Ordinal) -> u64 {
    KEYS | u64::from(device.cast_unsigned())
}

pub fn known(device: Ordinal) -> Option<u8> {
    devices::find(key(device))
}

pub fn all() -> impl Iterator<Item = u8> {
    (0..devices::MAX_DEVICES as Ordinal).filter_map(known)
}

pub fn tell_method(device: u8) {
    let timing_error = if Condition::Cupti.holds() { 0 } else { EVENTS_ERROR };
    notices::give(Message::Api { device: device.into(), name: "cuda".into(), timing_error });
}

fn register(device: Ordinal) -> Option<u8> {
    known(device).or_else(|| {
        let (name, pci) = (text(driver::device_name, device).unwrap_or_default(), pci_address(device));
        devices::register(key(device), |id| Record::Device {
            id,
            name,
            vendor: "NVIDIA".into(),
            kind: DeviceKind::Gpu,
            pci,
        })
        .inspect(|id| tell_method(*id))
    })
}

fn text(get: unsafe fn(*mut u8, c_int, Ordinal) -> Status, device: Ordinal) -> Option<String> {
    let mut bytes = [0; 256];
    // SAFETY: the buffer has the stated size, and the driver checks the ordinal.
    (unsafe { get(bytes.as_mut_ptr(), bytes.len() as c_int, device) } == SUCCESS).then_some(())?;
    Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned())
}

/// Ordinals change with `CUDA_VISIBLE_DEVICES`; this is what NVML goes by. A Jetson's GPU has none, and gives zeros.
fn pci_address(device: Ordinal) -> Option<PciAddress> {
    let text = text(driver::device_bus_id, device)?;
    let parts: Vec<u32> =
        text.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok()).collect::<Option<_>>()?;
    let [domain, bus, device, function] = <[u32; 4]>::try_from(parts).ok().filter(|parts| *parts != [0; 4])?;
    Some(PciAddress { domain, bus: bus as u8, device: device as u8, function: function as u8 })
}
