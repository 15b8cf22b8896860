//! Every driver.

use super::Driver;

/// In order of discovery. The generic drivers come last, to take what no vendor's driver has claimed.
pub static DRIVERS: &[&Driver] = &[
    // Vendors.
    &super::nvml::DRIVER,
    // Generic.
    &super::cpu::DRIVER,
    &super::cpu::x86_throttle::DRIVER,
    &super::cpu::rapl::DRIVER,
    &super::cpu::pressure::DRIVER,
    &super::devfreq::DRIVER,
    &super::thermal::DRIVER,
    &super::thermal::hwmon::DRIVER,
];
