//! The probe's own calls to a device, which any thread may make until that is lost or destroyed.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use ash::vk;

use crate::core::panic::catch_panic;
use crate::os::clock::{self, SECOND};
use crate::vulkan::chain::SetLoaderData;
use crate::vulkan::functions::Own;

pub struct Driver {
    pub device: vk::Device,
    pub call: Own,
    pub set_loader_data: SetLoaderData,
    readers: AtomicU32,
    is_closed: AtomicBool,
    is_lost: AtomicBool,
}

impl Driver {
    pub fn new(device: vk::Device, call: Own, set_loader_data: SetLoaderData) -> Self {
        let (readers, is_closed, is_lost) = Default::default();
        Self { device, call, set_loader_data, readers, is_closed, is_lost }
    }

    pub fn note_lost(&self) {
        self.is_lost.store(true, SeqCst);
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    /// For a call on another device, or of another API. `None` if this device is gone.
    pub fn read<T>(&self, work: impl FnOnce() -> Option<T>) -> Option<T> {
        self.readers.fetch_add(1, SeqCst);
        let result = (!self.is_closed.load(SeqCst) && !self.is_lost()).then(|| catch_panic(work)?).flatten();
        self.readers.fetch_sub(1, SeqCst);
        result
    }

    /// A reader never waits for the device. The limit is for one that a signal handler has interrupted.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
        let deadline = clock::monotonic() + SECOND;
        while self.readers.load(SeqCst) != 0 && clock::monotonic() < deadline {
            std::thread::yield_now();
        }
    }
}

/// What a call wrote, if it succeeded.
pub fn made<T: Default>(call: impl FnOnce(*mut T) -> vk::Result) -> Option<T> {
    let mut value = T::default();
    (call(&raw mut value) == vk::Result::SUCCESS).then_some(value)
}
