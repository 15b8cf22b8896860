//! GPU time, from a timestamp on each side of a submission or a dispatch.
//!
//! Both are taken at the bottom of the pipe, so the first comes once earlier work has ended and the batch's semaphores
//! have been signalled. Neither holds back a later command.

mod clock;
mod driver;
mod family;
mod mapped;
mod queries;
mod timer;

pub use driver::Driver;
pub use family::Family;
pub use timer::Timer;
