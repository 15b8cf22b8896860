//! glibc's allocator, set up for a server.
#![allow(unsafe_code)]

/// Analyses and reports work on copies of several MB. Once one is freed, glibc keeps twice that in every thread's
/// arena for good, unless its thresholds are fixed.
pub fn give_back_large_blocks() {
    #[cfg(target_env = "gnu")]
    for (threshold, bytes) in [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
        // SAFETY: it takes no pointer, and is called before any other thread allocates.
        unsafe { libc::mallopt(threshold, bytes) };
    }
}

/// Programs that come and go leave holes in the heap, which glibc keeps unless it is asked.
pub fn give_back_free_pages() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and locks each arena that it looks through.
    unsafe {
        libc::malloc_trim(0)
    };
}
