//! What keeps a launch from being merely counted. They share a byte, so that a launch tests them all at once.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

static CONDITIONS: AtomicU8 = AtomicU8::new(Condition::SeveralGpus as u8);

#[derive(Clone, Copy)]
pub enum Condition {
    /// Unless there are, every stream's is the same.
    SeveralGpus = 1,
    /// On any stream. The probe then neither times nor collects.
    Capturing = 2,
    /// The driver has a way to begin a capture that the probe does not see.
    UnseenCaptures = 4,
    /// The driver's queue is full, or it has been told to have none.
    LaunchesBlock = 8,
    /// It times the kernels, in place of events.
    Cupti = 16,
}

impl Condition {
    #[inline(always)]
    pub fn holds(self) -> bool {
        CONDITIONS.load(Relaxed) & self as u8 != 0
    }

    #[inline(always)]
    pub fn any_other_holds(self) -> bool {
        CONDITIONS.load(Relaxed) & !(self as u8) != 0
    }

    /// Says whether that is a change.
    pub fn set(self, holds: bool) -> bool {
        let change = |all: u8| Some(all ^ self as u8).filter(|_| (all & self as u8 != 0) != holds);
        CONDITIONS.fetch_update(Relaxed, Relaxed, change).is_ok()
    }
}
