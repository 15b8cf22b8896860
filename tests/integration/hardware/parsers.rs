//! Properties of the vendors' parsers, and of the drivers around them.

use accel_exporter::hardware::HardwareSettings;
use accel_exporter::hardware::fixture::{self, FixtureEntry};
use accel_exporter::hardware::formats::{fdinfo, gpu_metrics, gpufreq, thermal_service};
use accel_exporter::hardware::vendors::{self, adreno, amdgpu, mali, raspberry_pi, rockchip_npu, v3d};
use accel_exporter::model::ThrottleReason;
use accel_exporter::model::units::{Hertz, Ratio};
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::{Config, RngSeed};

use super::golden::{golden_text, host_files};
use crate::support::{FixtureHost, project_file, stepped_scrape};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(21946), failure_persistence: None, ..Config::default() }
}

/// Cuts a piece out of a file, and puts in something that parsers trip over.
fn damage(content: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let pieces = ["", "-", "0", "é", "\0", "\n", "NaN", "1e999", ":", "|", ",", "18446744073709551615", "4294967296"];
    let start = random.usize(..=content.len());
    let end = random.usize(start..=content.len().min(start + 12));
    content.splice(start..end, random.choice(pieces).unwrap().bytes());
}

fn fixtures() -> Vec<Vec<fixture::Step>> {
    host_files().iter().map(|path| fixture::parse(&std::fs::read_to_string(path).unwrap()).unwrap()).collect()
}

#[test]
fn no_parser_panics_on_any_damaged_file() {
    let entries = fixtures().into_iter().flatten().flat_map(|step| step.0);
    let mut files: Vec<_> = entries
        .filter_map(|(_, entry)| if let FixtureEntry::File(content) = entry { Some(content) } else { None })
        .filter(|content| content.len() > 12)
        .collect();
    files.push(std::fs::read(project_file("tests/hosts/android.dumpsys")).unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for mut content in files {
        for _ in 0..20 {
            damage(&mut content, &mut random);
            let text = &String::from_utf8_lossy(&content);
            let metrics = gpu_metrics::parse(&content).unwrap_or_default();
            let shares = [
                vendors::parse_percent(text),
                vendors::parse_per_mille(text),
                adreno::parse_window(text),
                metrics.activity,
                metrics.npu_activity,
            ];
            let mut shares = shares.into_iter().chain(rockchip_npu::parse_loads(text)).flatten();
            assert!(shares.all(|share| (0.0..=1.0).contains(&share.0)), "{text:?}");
            assert!(fdinfo::parse(text).iter().flat_map(|client| &client.engines).all(|engine| engine.capacity > 0));
            assert!(
                thermal_service::parse(text).iter().flat_map(|dump| &dump.sensors).all(|sensor| sensor.status <= 6)
            );
            let _ = (gpufreq::parse_steps(text), gpufreq::parse_status(text), gpufreq::parse_limiters(text));
            let _ = (gpufreq::parse_busy_total(text), gpufreq::parse_current_frequency(text));
            let _ = (adreno::parse_busy_total(text), amdgpu::parse_levels(text), v3d::parse_queues(text).count());
            let _ = (mali::parse_busy_and_idle(text), mali::pixel::parse_locks(text));
            let _ = raspberry_pi::is_active(text, ThrottleReason::Cap);
        }
    }
}

#[test]
fn damaged_hosts_give_only_possible_values() {
    let mut random = fastrand::Rng::with_seed(2);
    for steps in fixtures().iter().flat_map(|steps| std::iter::repeat_n(steps, 4)) {
        let host = FixtureHost::new("");
        steps[0].write(host.root()).unwrap();
        let scrape = stepped_scrape(HardwareSettings::under(host.root()), 4, |_| {
            let mut step = steps[0].clone();
            step.0.retain_mut(|(_, entry)| {
                let FixtureEntry::File(content) = entry else { return false };
                damage(content, &mut random);
                random.u8(..3) == 0
            });
            step.write(host.root()).unwrap();
        });
        golden_text(&scrape);
        for series in &scrape.series {
            let possible = match series.name.as_str() {
                name if name.ends_with("_ratio") || name == "accel_throttled" => 0.0..=1.0,
                name if name.ends_with("_celsius") => -273.0..=1000.0,
                name if name.ends_with("_busy_seconds_total") && name.contains("device") => 0.0..=60.0,
                _ => 0.0..=f64::MAX,
            };
            assert!(possible.contains(&series.value), "{series:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn gpu_metrics_never_reads_past_its_stated_size(format in 1..4u8, content in 0..9u8, body in vec(any::<u8>(), 0..300), padding in vec(any::<u8>(), 1..300)) {
        let table = [&(body.len() as u16 + 4).to_le_bytes()[..], &[format, content], &body].concat();
        prop_assert_eq!(gpu_metrics::parse(&table), gpu_metrics::parse(&[table.clone(), padding].concat()));
    }

    #[test]
    fn fdinfo_keys_may_come_in_any_order(
        lines in Just(vec![
            "drm-driver:\tx", "drm-client-id:\t4", "drm-engine-a-b:\t7 ns", "drm-engine-capacity-a-b:\t3",
            "drm-cycles-c:\t1", "drm-total-cycles-c:\t2", "drm-resident-gtt:\t3 KiB", "pos:\t0",
        ]).prop_shuffle()
    ) {
        let mut sorted = lines.clone();
        sorted.sort_unstable();
        let (shuffled, sorted) = (lines.join("\n"), sorted.join("\n"));
        prop_assert_eq!(fdinfo::parse(&shuffled).map(|client| client.engines.len()), Some(2));
        prop_assert_eq!(fdinfo::parse(&shuffled), fdinfo::parse(&sorted));
    }

    #[test]
    fn busy_columns_add_up_at_any_width(rows in vec((any::<u32>(), any::<u32>()), 1..60)) {
        let text: String = rows.iter().map(|(hertz, busy)| format!("*{hertz:10}{busy:10}\n")).collect();
        let sum = rows.iter().map(|(_, busy)| *busy).fold(0, u32::wrapping_add);
        prop_assert_eq!(gpufreq::parse_busy_total(&format!("   time(ms)\n{text}")), Some(sum));
    }

    #[test]
    fn the_highest_level_is_found_in_any_row(levels in vec(0..4000u32, 1..9)) {
        let text: String = levels.iter().enumerate().map(|(row, level)| format!("{row}: {level}Mhz \n")).collect();
        prop_assert_eq!(amdgpu::parse_levels(&text).max, levels.iter().max().map(|max| Hertz(f64::from(*max) * 1e6)));
    }

    #[test]
    fn each_npu_core_keeps_its_place(loads in vec(0..140u16, 2..7)) {
        let cores: String = loads.iter().enumerate().map(|(core, load)| format!(" Core{core}: {load:2}%,")).collect();
        let expected: Vec<_> = loads.iter().map(|load| (*load <= 100).then(|| Ratio(f64::from(*load) / 100.0))).collect();
        prop_assert_eq!(rockchip_npu::parse_loads(&format!("NPU load: {cores}")), expected);
    }

    #[test]
    fn the_pis_past_throttles_raise_nothing(past: u16) {
        let word = format!("{:x}", u32::from(past) << 16);
        prop_assert!(ThrottleReason::ALL.iter().all(|reason| raspberry_pi::is_active(&word, *reason) == Some(false)));
    }
}
