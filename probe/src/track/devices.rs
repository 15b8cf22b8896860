//! The physical devices that the program has made queues on.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock};

use accel_protocol::Record;

use crate::opencl::{Completion, DeviceDescription, Handle, Route, Visit};
use crate::os::clock::SECOND;
use crate::{lock, report};

pub const MAX_DEVICES: usize = 64;

pub struct Device {
    pub id: u8,
    handle: Handle,
    route: &'static Route,
    description: DeviceDescription,
    has_thermometer: AtomicBool,
}

static DEVICES: [OnceLock<Box<Device>>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
pub(super) static ADDING: Mutex<()> = Mutex::new(());
static THERMOMETERS_DUE: AtomicU64 = AtomicU64::new(u64::MAX);

pub fn get(id: usize) -> Option<&'static Device> {
    DEVICES.get(id)?.get().map(Box::as_ref)
}

fn all() -> impl Iterator<Item = &'static Device> {
    (0..).map_while(get)
}

/// `None` past the limit.
pub fn identify(visit: &Visit, device: Handle) -> Option<&'static Device> {
    let find = |handle| all().find(|known| known.handle == handle);
    find(device).or_else(|| {
        let handle = visit.whole_device(device);
        let description = visit.describe(handle);
        let _adding = lock(&ADDING);
        find(handle).or_else(|| {
            let id = all().count();
            if description.has_thermometer {
                THERMOMETERS_DUE.store(0, Relaxed);
            }
            let has_thermometer = AtomicBool::new(description.has_thermometer);
            let device = Device { id: id as u8, handle, route: visit.route, description, has_thermometer };
            Some(DEVICES.get(id)?.get_or_init(|| Box::new(device)).as_ref())
        })
    })
}

impl Device {
    pub fn completion(&self) -> Completion {
        self.description.completion
    }

    pub fn can_pause_profiling(&self) -> bool {
        self.description.can_pause_profiling
    }

    pub fn definition(&self) -> Record {
        let DeviceDescription { name, vendor, kind, pci, .. } = &self.description;
        Record::Device { id: self.id.into(), name: name.clone(), vendor: vendor.clone(), kind: *kind, pci: *pci }
    }
}

#[inline(always)]
pub fn are_thermometers_due(now: u64) -> bool {
    now >= THERMOMETERS_DUE.load(Relaxed)
}

/// Once a second. Only the process that has an FPGA open can ask it, and only from the program's own calls.
pub fn read_thermometers(now: u64) {
    if !are_thermometers_due(now) {
        return;
    }
    THERMOMETERS_DUE.store(now + SECOND, Relaxed);
    for device in all().filter(|device| device.has_thermometer.load(Relaxed)) {
        match device.route.visit().temperature(device.handle) {
            Some(celsius @ -60..=200) => {
                report::send_or_count(Record::Temperature { device: device.id.into(), millicelsius: celsius * 1000 });
            }
            Some(_) => {}
            None => device.has_thermometer.store(false, Relaxed),
        }
    }
}

/// For when the driver may not be called any more.
pub fn stop_thermometers() {
    THERMOMETERS_DUE.store(u64::MAX, Relaxed);
}
