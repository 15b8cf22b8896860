//! Every driver.

use super::Driver;

/// In order of discovery. The generic drivers come last, to take what no vendor's driver has claimed.
pub static DRIVERS: &[&Driver] = &[
    // Vendors.

    // Generic.
    &super::devfreq::DRIVER,
];
