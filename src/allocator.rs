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

/// Programs that come and go leave holes in the heap, which glibc keeps unless it is asked. A few are left alone,
/// since the next analysis fills them, and would have to fault each page in again.
pub fn give_back_free_pages() {
    #[cfg(target_env = "gnu")]
    {
        const MOST_FREE_BYTES: u32 = 32 << 20;
        // SAFETY: it takes no pointer, and locks the arena meanwhile. `mallinfo2` would need glibc 2.33.
        let heap = unsafe { libc::mallinfo() };
        if heap.fordblks.cast_unsigned() > heap.uordblks.cast_unsigned().min(MOST_FREE_BYTES) {
            // SAFETY: as above.
            unsafe { libc::malloc_trim(0) };
        }
    }
}
