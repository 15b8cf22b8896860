//! glibc's allocator, set up for a server.
#![allow(unsafe_code)]

/// Analyses and reports work on copies of several MB. By default each thread has an arena of its own, whose free end
/// no trim gives back, and glibc lets that grow to twice the largest block.
pub fn limit_free_memory() {
    #[cfg(target_env = "gnu")]
    for (setting, value) in
        [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)]
    {
        // SAFETY: it takes no pointer, and is called before any other thread allocates.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Programs that come and go leave holes in the heap, which glibc keeps unless it is asked.
pub fn give_back_free_pages() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and locks the arena meanwhile.
    unsafe {
        libc::malloc_trim(0)
    };
}
