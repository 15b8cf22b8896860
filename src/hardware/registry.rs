//! Every driver.

use super::Driver;

/// In order of discovery. The generic drivers come last, to take what no vendor's driver has claimed.
pub static DRIVERS: &[&Driver] = &[
    // Vendors.
    &super::vendors::ti::rpmsg::DRIVER,
    &super::vendors::ti::feed::DRIVER,
    &super::nvml::DRIVER,
    &super::vendors::mali::DRIVER,
    &super::vendors::adreno::DRIVER,
    &super::vendors::jetson::DRIVER,
    &super::vendors::v3d::DRIVER,
    &super::vendors::raspberry_pi::DRIVER,
    &super::vendors::amdgpu::DRIVER,
    &super::vendors::intel_gpu::DRIVER,
    &super::vendors::intel_npu::DRIVER,
    &super::vendors::rockchip_npu::DRIVER,
    &super::vendors::xdna::DRIVER,
    &super::vendors::fpga::DRIVER,
    &super::vendors::fdinfo::DRIVER,
    &super::vendors::android::DRIVER,
    // Generic.
    &super::cpu::DRIVER,
    &super::cpu::x86_throttle::DRIVER,
    &super::cpu::rapl::DRIVER,
    &super::cpu::pressure::DRIVER,
    &super::devfreq::DRIVER,
    &super::thermal::zones::DRIVER,
    &super::thermal::hwmon::DRIVER,
];
