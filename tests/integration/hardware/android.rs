//! Android's thermal service, behind a stand-in for `dumpsys`.

use std::process::Command;

use accel_exporter::hardware::HardwareSettings;

use super::golden::golden_text;
use crate::support::{FixtureHost, Server, assert_golden, binary, project_file, stepped_scrape};

/// Installs `bin/dumpsys`. A shell writes it, since a file that this process had open could not be run at once.
fn with_dumpsys(script: &str) -> FixtureHost {
    let host = FixtureHost::new("[bin]");
    let install = r#"printf '#!/bin/sh\n%s\n' "$1" > "$2" && chmod +x "$2""#;
    let status = Command::new("sh").args(["-c", install, "sh", script]).arg(host.path("bin/dumpsys")).status();
    assert!(status.unwrap().success());
    host
}

fn printing_the_fixture() -> FixtureHost {
    let dump = project_file("tests/hosts/android.dumpsys");
    with_dumpsys(&format!("[ \"$*\" = thermalservice ] && exec /bin/cat '{}'", dump.display()))
}

fn settings(host: &FixtureHost) -> HardwareSettings {
    HardwareSettings { dumpsys: Some(host.path("bin/dumpsys")), ..HardwareSettings::under(host.root()) }
}

#[test]
fn a_hot_skin_is_a_throttle_while_the_overall_status_is_none() {
    let scrape = stepped_scrape(settings(&printing_the_fixture()), 3, |_| ());
    assert_golden(&project_file("tests/hosts/android.prom"), &golden_text(&scrape));
}

#[test]
fn dumpsys_is_found_on_the_path() {
    let host = printing_the_fixture();
    let path = format!("{}:{}", host.path("bin").display(), std::env::var("PATH").unwrap());
    let server = Server::launch(binary().args(host.flags()).env("PATH", path));
    server.scrape_until("the status", |scrape| scrape.value("accel_android_thermal_sensor_status", &[]).is_some());
}

#[test]
fn a_dumpsys_that_hangs_floods_or_fails_gives_no_readings() {
    for script in
        ["exec sleep 600", "head -c 3000000 /dev/zero", "echo \"Can't find service: thermalservice\"", "exit 3"]
    {
        let scrape = stepped_scrape(settings(&with_dumpsys(script)), 1, |_| ());
        assert_eq!(golden_text(&scrape), "accel_collector_success{collector=\"android\"} 0\n", "{script}");
    }
}

#[test]
fn a_refusal_is_not_asked_again_for_a_while() {
    let host = with_dumpsys("echo >> \"$0.calls\"; echo 'Permission Denial: cannot dump'");
    stepped_scrape(settings(&host), 20, |_| ());
    assert_eq!(std::fs::read_to_string(host.path("bin/dumpsys.calls")).unwrap(), "\n");
}
