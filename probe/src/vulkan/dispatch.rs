//! Finds an instance's or a device's state from any of its dispatchable handles, with no lock.

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use ash::vk::Handle;

const VACANT: usize = 0;

/// A list that grows and never shrinks. It has no limit, since a call cannot be passed on without its entry.
pub struct ByDispatchKey<T> {
    key: AtomicUsize,
    value: AtomicPtr<T>,
    rest: OnceLock<Box<Self>>,
}

/// A device shares it with its queues and command buffers, and an instance with its physical devices.
#[inline(always)]
unsafe fn key_of(handle: impl Handle) -> Option<usize> {
    // SAFETY: a dispatchable handle points at the loader's pointer.
    unsafe { (handle.as_raw() as usize as *const usize).as_ref() }.copied()
}

impl<T: Send + Sync> ByDispatchKey<T> {
    pub const fn new() -> Self {
        Self { key: AtomicUsize::new(VACANT), value: AtomicPtr::new(null_mut()), rest: OnceLock::new() }
    }

    #[inline(always)]
    fn entry(&self, key: usize) -> Option<&Self> {
        let mut entry = self;
        while entry.key.load(Acquire) != key {
            entry = entry.rest.get()?;
        }
        Some(entry)
    }

    /// The handle has just been made, so that no other thread has it yet.
    pub unsafe fn insert(&self, handle: impl Handle, value: T) {
        // SAFETY: the caller vouches for it.
        let Some(key) = (unsafe { key_of(handle) }) else { return };
        let mut entry = self.entry(key).unwrap_or(self);
        while entry.key.compare_exchange(VACANT, key, AcqRel, Relaxed).is_err_and(|held| held != key) {
            entry = entry.rest.get_or_init(|| Box::new(Self::new()));
        }
        entry.value.store(Box::into_raw(Box::new(value)), Release);
    }

    /// The value lasts as long as the handle's instance or device.
    #[inline(always)]
    pub unsafe fn get<'a>(&self, handle: impl Handle) -> Option<&'a T> {
        // SAFETY: only `remove` frees it.
        unsafe { self.entry(key_of(handle)?)?.value.load(Acquire).as_ref() }
    }

    /// The handle is being destroyed, so that no other thread uses it any more.
    pub unsafe fn remove(&self, handle: impl Handle) -> Option<Box<T>> {
        // SAFETY: the caller vouches for it.
        let entry = self.entry(unsafe { key_of(handle) }?)?;
        let value = entry.value.swap(null_mut(), AcqRel);
        entry.key.store(VACANT, Release);
        // SAFETY: it came from a box in `insert`.
        (!value.is_null()).then(|| unsafe { Box::from_raw(value) })
    }
}
