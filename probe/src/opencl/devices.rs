//! The physical devices that the program has made queues on.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::Record;

use super::arguments::Handle;
use super::describe::{Completion, DeviceDescription};
use super::functions::Slot;
use super::route::{Call, Route};
use crate::core::lock::Lock;
use crate::core::panic::catch_panic;
use crate::core::{devices, lifecycle, outbox};
use crate::os::clock::SECOND;

const CL_DEVICE_CORE_TEMPERATURE_ALTERA: u32 = 0x40f3;

#[derive(Clone, Copy)]
pub struct Device {
    pub id: u8,
    pub completion: Completion,
    has_thermometer: bool,
    handle: Handle,
    route: &'static Route,
}

static DEVICES: Lock<Vec<Device>> = Lock::new(Vec::new());
static THERMOMETERS_DUE: AtomicU64 = AtomicU64::new(u64::MAX);

/// `None` past the limit.
pub unsafe fn identify(call: &Call, device: Handle) -> Option<Device> {
    let find = |handle| DEVICES.with(|all| all.iter().find(|known| known.handle == handle).copied());
    find(device).or_else(|| {
        // SAFETY: the device is the program's.
        let handle = unsafe { call.whole_device(device) };
        // SAFETY: it is that device, or one that it keeps alive.
        let description = unsafe { call.describe(handle) };
        let DeviceDescription { name, vendor, kind, pci, completion, has_thermometer } = description;
        let id = devices::register(handle.key(), |id| Record::Device { id, name, vendor, kind, pci })?;
        DEVICES.with(|all| {
            if all.iter().all(|known| known.id != id) {
                all.push(Device { id, completion, has_thermometer, handle, route: call.route });
                THERMOMETERS_DUE.fetch_min(if has_thermometer { 0 } else { u64::MAX }, Relaxed);
            }
        });
        find(handle)
    })
}

/// Once a second. Only the process that has an FPGA open can ask it, and only from the program's own calls.
#[inline(always)]
pub fn read_thermometers(now: u64) {
    if now >= THERMOMETERS_DUE.load(Relaxed) && !outbox::is_exiting() {
        THERMOMETERS_DUE.store(now + SECOND, Relaxed);
        catch_panic(|| DEVICES.with(|all| all.clone()).iter().enumerate().for_each(read_thermometer));
    }
}

#[cold]
fn read_thermometer((index, device): (usize, &Device)) {
    let Device { id, handle, route, has_thermometer: true, .. } = *device else { return };
    // SAFETY: a whole device is never freed.
    match unsafe { route.own_call().info::<i32>(Slot::clGetDeviceInfo, handle, CL_DEVICE_CORE_TEMPERATURE_ALTERA) } {
        // A board with no sensor says 0.
        None | Some(0) => DEVICES.with(|all| all[index].has_thermometer = false),
        Some(celsius @ -60..=200) => {
            lifecycle::start();
            outbox::send_or_count(Record::Temperature { device: id.into(), millicelsius: celsius * 1000 });
        }
        Some(_) => {}
    }
}
