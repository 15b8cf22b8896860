//! Threads, fork and exit.

use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::thread::Builder;

/// No handler or cancellation interrupts `work`, and a thread that it starts takes none of the program's signals.
pub fn uninterrupted(work: impl FnOnce()) {
    let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    // SAFETY: both sets are valid for writing, and `all` is filled before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let cancellation = swap_cancellation(CANCEL_DISABLE);
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    swap_cancellation(cancellation);
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut()) };
}

const CANCEL_DISABLE: i32 = 1;

#[cfg(target_os = "linux")]
fn swap_cancellation(mut state: i32) -> i32 {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: i32, before: *mut i32) -> i32;
    }
    // SAFETY: `state` is valid for writing.
    unsafe { pthread_setcancelstate(state, &mut state) };
    state
}

/// Android cannot cancel threads.
#[cfg(not(target_os = "linux"))]
fn swap_cancellation(state: i32) -> i32 {
    state
}

/// Calls `exit(0)`, as the C library does after a program's last thread. The exit handlers get a thread like the
/// main one, with a large stack and the signals of these bits blocked, and the caller stays free to serve them.
pub fn exit_as_last_thread(blocked: u64) {
    let exit = move || {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: zeroes are the empty set. No thread of the program is left to race with `exit`.
        unsafe {
            for signal in (1..=64).filter(|signal| blocked >> (signal - 1) & 1 != 0) {
                libc::sigaddset(set.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, set.as_ptr(), null_mut());
            libc::exit(0);
        }
    };
    if Builder::new().stack_size(8 << 20).spawn(exit).is_err() {
        exit();
    }
}

pub fn user() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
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
