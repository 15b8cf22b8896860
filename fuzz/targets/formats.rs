//! The vendors' parsers alone, which is far quicker than through their drivers and files.
#![no_main]

use accel_exporter::hardware::fixture::FixtureEntry;
use accel_exporter::hardware::formats::{fdinfo, gpu_metrics, gpufreq, thermal_service};
use accel_exporter::hardware::vendors::{self, adreno, amdgpu, mali, raspberry_pi, rockchip_npu, v3d};
use accel_exporter::model::ThrottleReason;
use accel_fuzz::{fixture_hosts, project_file, seed};

libfuzzer_sys::fuzz_target!(init: seed("formats", originals()), |bytes: &[u8]| {
    let (metrics, text) = (gpu_metrics::parse(bytes).unwrap_or_default(), &String::from_utf8_lossy(bytes));
    let gauges = [vendors::parse_percent(text), vendors::parse_per_mille(text), adreno::parse_window(text)];
    for share in [metrics.activity, metrics.npu_activity].into_iter().chain(gauges).chain(rockchip_npu::parse_loads(text)) {
        assert!(share.is_none_or(|share| (0.0..=1.0).contains(&share.0)), "{share:?}");
    }
    fdinfo::parse(text);
    thermal_service::parse(text);
    let _ = (gpufreq::parse_steps(text), gpufreq::parse_status(text), gpufreq::parse_limiters(text));
    let _ = (gpufreq::parse_busy_total(text), gpufreq::parse_current_frequency(text));
    let _ = (adreno::parse_busy_total(text), amdgpu::parse_levels(text), v3d::parse_queues(text).count());
    let _ = (mali::parse_busy_and_idle(text), mali::pixel::parse_locks(text));
    raspberry_pi::is_active(text, ThrottleReason::Cap);
});

fn originals() -> impl Iterator<Item = Vec<u8>> {
    let entries = fixture_hosts().flat_map(|(_, host)| host.0);
    let files =
        entries.filter_map(|(_, entry)| if let FixtureEntry::File(content) = entry { Some(content) } else { None });
    files.chain([std::fs::read(project_file("tests/hosts/android.dumpsys")).unwrap()])
}
