//! Clocks, in nanoseconds.

#[cfg(target_os = "android")]
use libc::__errno as errno_location;
#[cfg(not(target_os = "android"))]
use libc::__errno_location as errno_location;

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

#[inline(always)]
pub fn monotonic() -> u64 {
    let now = read(libc::CLOCK_MONOTONIC);
    #[cfg(feature = "switch")]
    let now = super::switch::time_on(now);
    now
}

/// A system call, whose cost grows with the number of threads.
pub fn process_cpu() -> u64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The calling thread's CPU clock, for [`thread_cpu`] on any thread.
pub fn of_this_thread() -> libc::clockid_t {
    let mut clock = libc::CLOCK_THREAD_CPUTIME_ID;
    // SAFETY: the calling thread exists, and `clock` is valid for writing.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    clock
}

/// `None` if the thread has ended. The program's `errno` stays as it was.
pub fn thread_cpu(clock: libc::clockid_t) -> Option<u64> {
    // SAFETY: it is the calling thread's own.
    unsafe {
        let (errno, time) = (errno_location().read(), read(clock));
        errno_location().write(errno);
        (time != 0).then_some(time)
    }
}

#[inline(always)]
fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}
