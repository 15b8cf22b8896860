//! Pure parsers of the vendors' longer formats. None of them fails or panics: what cannot be understood is left out.

pub mod fdinfo;
pub mod gpu_metrics;
pub mod gpufreq;
pub mod thermal_service;
