//! A bug in the probe costs a measurement, and not the program.

#[inline(always)]
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}
