//! Busy time from `fdinfo` as clients come and go.

use std::collections::BTreeMap;

use accel_exporter::hardware::HardwareSettings;

use crate::support::{FixtureHost, Server, stepped_scrape};

const GPU: &str = "[sys/class/drm]\ncard0/device -> sys/devices/gpu\n[sys/devices/gpu]\nuevent = DRIVER=panfrost";

fn client(process: u32, app: &str, milliseconds: u64) -> String {
    format!(
        "[proc/{process}]\ncomm = {app}\nfd/3 -> /dev/dri/card0\nfdinfo/3 = drm-driver: panfrost\n\
         | drm-client-id: {process}\n| drm-engine-fragment: {} ns\n",
        milliseconds * 1_000_000
    )
}

#[test]
fn the_total_is_the_work_of_every_client_that_ever_was() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let host = FixtureHost::new(GPU);
        let (mut clients, mut work) = (BTreeMap::new(), 0);
        // The search can skip a second to keep to its budget, so clients begin idle, and nothing new begins at the end.
        let scrape = stepped_scrape(HardwareSettings::under(host.root()), 40, |step| {
            if step % 3 == 0 {
                clients.insert(step as u32, 0);
            }
            clients.retain(|&process, busy| {
                let ends = random.u8(..10) == 0 && process != step as u32;
                let more = if ends || step < process as usize + 4 { 0 } else { random.u64(..200) };
                (*busy, work) = (*busy + more, work + more);
                host.change(&if ends { format!("[proc]\n{process} !") } else { client(process, "app", *busy) });
                !ends
            });
        });
        for name in ["accel_device_busy_seconds_total", "accel_device_app_busy_seconds_total"] {
            let seconds = scrape.value(name, &[]).unwrap();
            assert!(work > 0 && (seconds - work as f64 / 1e3).abs() < 1e-6, "{name} is {seconds} s, not {work} ms");
        }
    }
}

#[test]
fn a_client_found_with_a_long_past_adds_only_what_it_does_next() {
    let host = FixtureHost::new(&format!("{GPU}\n[proc/5]\nfd/0 -> /dev/null"));
    let scrape = stepped_scrape(HardwareSettings::under(host.root()), 9, |step| {
        host.change(&client(5, "late", if step < 8 { 3_600_000 } else { 3_600_250 }));
    });
    assert_eq!(scrape.value("accel_device_busy_seconds_total", &[]), Some(0.25));
}

#[test]
fn apps_past_the_limit_are_counted_together() {
    let all = |busy| (1..=70).map(|process| client(process, &format!("app{process}"), busy)).collect::<String>();
    let host = FixtureHost::new(&format!("{GPU}\n{}", all(0)));
    let scrape = stepped_scrape(HardwareSettings::under(host.root()), 2, |_| host.change(&all(10)));
    assert_eq!(scrape.matching("accel_device_app_busy_seconds_total", &[]).len(), 65);
    let other = scrape.value("accel_device_app_busy_seconds_total", &[("app", "other")]).unwrap();
    assert!((other - 0.06).abs() < 1e-9, "{other}");
}

#[test]
fn load_is_unknown_and_not_zero_once_profiling_is_off() {
    let host = FixtureHost::new(&format!("{GPU}\nprofiling = 1\n{}", client(5, "app", 0)));
    let scrape = stepped_scrape(HardwareSettings::under(host.root()), 8, |_| {
        host.change("[sys/devices/gpu]\nprofiling = 0\n[proc/5]\nfdinfo/3 = drm-driver: panfrost\n| drm-client-id: 5");
    });
    assert_eq!(scrape.value("accel_device_utilization_ratio", &[]), None);
}

#[test]
fn a_script_goes_by_its_own_name() {
    let line: String = "python3\0-u\0jobs/train.py\0".bytes().map(|byte| format!("{byte:02x}")).collect();
    let host = FixtureHost::new(&format!("{GPU}\n{}cmdline := {line}", client(5, "python3", 0)));
    let server = Server::start(host.flags());
    server.scrape_until("the script", |now| {
        now.value("accel_device_app_busy_seconds_total", &[("app", "train.py")]).is_some()
    });
}
