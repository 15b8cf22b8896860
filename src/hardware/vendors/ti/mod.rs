//! The drivers for TI Jacinto SoCs. The protocols that they speak are in `crate::ti`.

pub mod feed;
pub mod rpmsg;
