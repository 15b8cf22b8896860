//! glibc's allocator, set up for a server.
#![allow(unsafe_code)]

/// Analyses and reports work on copies of several MB. By default each thread has an arena of its own, which keeps what
/// is freed in it from the others, and up to twice its largest block from the system.
pub fn limit_free_memory() {
    #[cfg(target_env = "gnu")]
    for (setting, value) in
        [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)]
    {
        // SAFETY: it takes no pointer, and is called before any other thread allocates.
        unsafe { libc::mallopt(setting, value) };
    }
}
