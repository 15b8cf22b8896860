//! Clocks, in nanoseconds.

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

/// The calling thread's CPU clock, as other threads can [`read`] it.
pub fn of_this_thread() -> libc::clockid_t {
    let mut clock = libc::CLOCK_THREAD_CPUTIME_ID;
    // SAFETY: the calling thread exists, and `clock` is valid for writing.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    clock
}

/// 0 for the clock of a thread that has ended.
#[inline(always)]
pub fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}
