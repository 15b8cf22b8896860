//! The OpenCL library beneath the probe, and the few questions that the probe asks of it.

mod describe;
mod driver;
pub mod functions;
mod route;

pub use describe::{Completion, DeviceDescription};
pub use driver::Stamps;
pub use route::{MAX_ROUTES, Route, Visit};

/// A platform, device, queue, kernel, memory object or event, as the program or driver gave it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);

    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    pub fn key(self) -> u64 {
        self.0 as u64
    }
}
