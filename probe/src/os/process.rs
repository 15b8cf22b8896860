//! Threads, descriptors and fork.

use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::thread::{Builder, Thread};

/// Starts a thread that takes none of the program's signals.
pub fn spawn_with_signals_blocked(name: &str, work: impl FnOnce() + Send + 'static) -> Option<Thread> {
    let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: both sets are valid for writing, and `all` is filled before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = Builder::new().name(name.to_owned()).stack_size(256 << 10).spawn(work);
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut()) };
    spawned.ok().map(|handle| handle.thread().clone())
}

/// Tells the socket behind a descriptor from any other that may get the same number.
pub fn socket_identity(descriptor: RawFd) -> Option<u64> {
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: `status` is valid for writing, and zeroes are a valid `stat`.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    // The fields' widths differ between C libraries.
    #[allow(clippy::unnecessary_cast)]
    (status.st_mode as u32 & libc::S_IFMT as u32 == libc::S_IFSOCK as u32).then_some(status.st_ino as u64)
}

/// Closes a socket whose owner, a thread of the parent, does not exist in this child.
pub fn close_inherited(descriptor: RawFd, identity: u64) {
    if socket_identity(descriptor) == Some(identity) {
        // SAFETY: it is the probe's own socket, and nothing in this process will use it again.
        unsafe { libc::close(descriptor) };
    }
}

pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers stay valid, since this library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// A value that is set once in each process and never freed: a forked child starts without it.
pub struct PerProcess<T>(AtomicPtr<T>);

impl<T: Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null or comes from a box that `set` leaked.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// `None` if another thread was first.
    pub fn set(&self, value: Box<T>) -> Option<&'static T> {
        let value = Box::into_raw(value);
        if self.0.compare_exchange(null_mut(), value, AcqRel, Acquire).is_err() {
            // SAFETY: it came from a box just above, and was not shared.
            drop(unsafe { Box::from_raw(value) });
            return None;
        }
        self.get()
    }

    pub fn forget(&self) {
        self.0.store(null_mut(), Release);
    }
}
