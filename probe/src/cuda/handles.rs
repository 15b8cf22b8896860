//! The driver's handles as keys. It reuses them, so what is known of one holds only until something is unloaded.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::driver::{self, Handle, ask};
use crate::os::process::on_fork;

const LEGACY_STREAM: Handle = 1;
const PER_THREAD_STREAM: Handle = 2;
/// Large and odd, so that no key comes back.
const SALT_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

static SALT: AtomicU64 = AtomicU64::new(0);
static FORKS: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn key(handle: Handle) -> u64 {
    SALT.load(Relaxed).wrapping_add(handle as u64)
}

#[inline(always)]
pub fn key_on(device: u8, handle: Handle) -> u64 {
    key(handle).wrapping_add(u64::from(device).wrapping_mul(SALT_STEP.rotate_left(32)))
}

pub fn forget_keys() {
    SALT.fetch_add(SALT_STEP, Relaxed);
}

/// Differs in a forked child, which must not touch its parent's objects.
pub fn forks() -> u64 {
    FORKS.load(Relaxed)
}

pub fn handle_forks() {
    extern "C" fn nothing() {}
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        forget_keys();
    }
    on_fork(nothing, nothing, in_child);
}

/// A stream, as the functions without `_ptsz` know it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stream(pub Handle);

impl Stream {
    /// `per_thread` says which stream 0 means to the function that was called.
    #[inline(always)]
    pub fn new(handle: Handle, per_thread: bool) -> Self {
        Self(if handle == 0 && per_thread { PER_THREAD_STREAM } else { handle })
    }

    /// Such a stream is the current context's.
    #[inline(always)]
    pub fn is_default(self) -> bool {
        self.0 <= PER_THREAD_STREAM
    }

    #[inline(always)]
    pub unsafe fn context(self) -> Option<Handle> {
        // SAFETY: the stream is the program's.
        unsafe {
            let own = if self.is_default() { None } else { ask(|context| driver::stream_context(self.0, context)) };
            own.or_else(|| ask(|context| driver::current_context(context))).filter(|context| *context != 0)
        }
    }

    /// The same for all commands that run in order.
    pub fn queue(self, context: Handle) -> u64 {
        thread_local!(static THREAD: u8 = const { 0 });
        match self.0 {
            0 | LEGACY_STREAM => context as u64,
            PER_THREAD_STREAM => (THREAD.with(|own| std::ptr::from_ref(own).addr()) ^ context.rotate_left(32)) as u64,
            own => own as u64,
        }
    }
}
