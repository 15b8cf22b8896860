//! MangoHud's logs and gfxinfo's dumps: saved, followed by the exporter, and under `run`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{FixtureHost, Server, binary, say_skipped};

const HEADER: &str = "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nLinux,Some CPU,Some GPU,1,6.1,,\n\
                      fps,frametime,gpu_load,gpu_temp,gpu_core_clock,elapsed\n";
const LOG: &str = "game_2026-01-02_03-04-05.csv";

/// Each stretch is a count of frames, their milliseconds, and the GPU's load, temperature and clock.
fn rows(stretches: &[(usize, f64, &str)]) -> Vec<String> {
    let (mut random, mut elapsed) = (fastrand::Rng::with_seed(4), 0);
    let frames =
        stretches.iter().flat_map(|&(count, milliseconds, gpu)| std::iter::repeat_n((milliseconds, gpu), count));
    let row = |(milliseconds, gpu): (f64, &str)| {
        let frame = milliseconds * (0.98 + 0.04 * random.f64());
        elapsed += (frame * 1e6) as u64;
        format!("{:.3},{frame:.4},{gpu},{elapsed}\n", 1e3 / frame)
    };
    frames.map(row).collect()
}

fn steady(count: usize) -> Vec<String> {
    rows(&[(count, 1.0, "0,0,0")])
}

fn report(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn explain(path: &Path) -> Value {
    report(binary().args(["explain", "--json=-"]).arg(path))
}

fn saved(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(LOG);
    fs::write(&path, content).unwrap();
    (folder, path)
}

/// The largest cause of frames going from 10 to 15 ms while the GPU goes from `before` to `after`.
fn cause_when(before: &str, after: &str) -> Value {
    let report = explain(&saved(HEADER.to_owned() + &rows(&[(600, 10.0, before), (600, 15.0, after)]).concat()).1);
    assert_eq!((&report["app"], &report["frames"]["source"]), (&"game".into(), &"mangohud".into()));
    assert!(report["slowdowns"][0]["first_frame"].as_u64().unwrap().abs_diff(600) <= 5);
    report["slowdowns"][0]["causes"][0].clone()
}

#[test]
fn a_busy_gpu_whose_clock_fell_is_evidence_but_the_log_cannot_say_why() {
    let cause = cause_when("99,71,2400", "99,93,1600");
    let evidence = cause["evidence"].to_string();
    assert_eq!((&cause["cause"], &cause["component"]), (&"unexplained".into(), &"gpu".into()));
    assert!(evidence.contains("1.60 GHz") && evidence.contains("93"), "{evidence}");
    assert!(cause["advice"].as_str().unwrap().contains("--frames.mangohud"), "{cause}");
}

#[test]
fn sensors_that_read_zero_are_no_evidence() {
    let cause = cause_when("99,71,2400", "0,0,0");
    assert_eq!(cause["cause"], "unexplained");
    assert!(!cause["evidence"].to_string().contains("Hz"), "{cause}");
}

#[test]
fn a_file_with_no_frames_names_the_cause() {
    for (content, cause) in [
        (HEADER, "has no frames"),
        (&format!("{HEADER}60,1,16,6,0,0,0,5\n"), "decimal commas"),
        ("0.1% Min FPS,1% Min FPS,97% Percentile FPS,Average FPS\n1,2,3,4\n", "summary"),
        ("frametime,elapsed\n16,1\n", "needs the columns"),
        ("** Graphics info for pid 5 [com.example] **\nTotal frames rendered: 9\n", "framestats"),
    ] {
        let output = binary().arg("explain").arg(saved(content).1).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{message}");
    }
}

/// Frames that take 5 ms each, numbered from a time on this machine's clock.
fn dump(origin: u64, frames: std::ops::Range<u64>) -> String {
    let row = |frame| format!("0,{},{},\n", origin + frame * 8_000_000, origin + frame * 8_000_000 + 5_000_000);
    let rows: String = frames.map(row).collect();
    format!(
        "** Graphics info for pid 5 [com.example] **\n---PROFILEDATA---\nFlags,IntendedVsync,FrameCompleted,\n{rows}---PROFILEDATA---\n"
    )
}

#[test]
fn overlapping_dumps_that_powershell_saved_count_each_frame_once() {
    let text = format!("\u{feff}{}{}", dump(1, 0..120), dump(1, 60..180)).replace('\n', "\r\n");
    let report = explain(&saved(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).1);
    assert_eq!((&report["app"], &report["frames"]["count"]), (&"com.example".into(), &180.into()));
}

#[track_caller]
fn wait_for_frames(server: &Server, app: &str, count: usize) {
    server.scrape_until("the frames", |scrape| {
        let counted = scrape.value("accel_frame_duration_seconds_count", &[("app", app)]).unwrap_or_default();
        assert!(counted <= count as f64, "{counted} frames of {app}");
        counted == count as f64
    });
}

fn append(path: &Path, text: &str) {
    File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn in_a_folder_only_what_is_written_from_now_on_counts() {
    let rows = steady(900);
    let (folder, running) = saved(HEADER.to_owned() + &rows[..800].concat());
    let server = Server::start(["--collector.disable-defaults", "--frames.mangohud", folder.path().to_str().unwrap()]);
    append(&running, &rows[800..].concat());
    wait_for_frames(&server, "game", 100);

    let new = folder.path().join("other_2026-01-02_03-04-06.csv");
    let (start, rest) = rows[10].split_at(rows[10].len() - 3);
    append(&new, &format!("{HEADER}{}{start}", rows[..10].concat()));
    wait_for_frames(&server, "other", 10);
    append(&new, rest);
    wait_for_frames(&server, "other", 11);
}

#[test]
fn a_named_file_is_read_from_its_start_and_again_when_written_anew() {
    let (_folder, path) = saved(HEADER.to_owned() + &steady(20).concat());
    let server = Server::start(["--collector.disable-defaults", "--frames.mangohud", path.to_str().unwrap()]);
    wait_for_frames(&server, "game", 20);
    fs::write(&path, HEADER.to_owned() + &rows(&[(50, 2.0, "0,0,0")]).concat()).unwrap();
    wait_for_frames(&server, "game", 70);
}

#[test]
fn followed_frames_meet_the_throttle_that_slowed_them() {
    let host = FixtureHost::named("phone");
    let (_folder, path) = saved("fps,frametime,elapsed\n");
    let server = Server::start(host.flags().into_iter().chain([format!("--frames.mangohud={}", path.display())]));
    let (start, mut elapsed) = (Instant::now(), Duration::ZERO);
    let mut log_until_now = |milliseconds: u64| {
        while elapsed + Duration::from_millis(milliseconds) <= start.elapsed() {
            elapsed += Duration::from_millis(milliseconds);
            append(&path, &format!("{},{milliseconds},{}\n", 1000 / milliseconds, elapsed.as_nanos()));
        }
        let busy_ticks = elapsed.as_millis() / 10;
        host.change(&format!(
            "[proc]\nstat = cpu  0 0 0 0 0 0 0 0 0 0\n| cpu7 {} 0 500 9000 10 0 0 0 0 0",
            1000 + busy_ticks
        ));
    };
    let frames = "accel_frame_duration_seconds_count";
    server.scrape_until("quick frames", |scrape| {
        log_until_now(10);
        scrape.value(frames, &[("throttle", "none")]) > Some(200.0)
    });
    log_until_now(10);
    host.change("[sys/devices/system/cpu/cpufreq/policy7]\nscaling_max_freq = 1300000\nscaling_cur_freq = 1300000");
    server.scrape_until("the cap to be blamed", |scrape| {
        log_until_now(20);
        let blamed = scrape.value("accel_slowdown_seconds", &[("app", "game"), ("cause", "cap")]);
        blamed > Some(0.005) && scrape.value(frames, &[("throttle", "cap")]) > Some(20.0)
    });
}

#[test]
fn run_reads_a_log_to_its_end_and_its_recording_keeps_the_frames() {
    let (folder, _old_log) = saved(HEADER.to_owned() + &steady(500).concat());
    fs::write(folder.path().join("rows"), HEADER.to_owned() + &steady(40).concat()).unwrap();
    let mut command = binary();
    command.current_dir(folder.path()).args(["run", "--frames.mangohud=.", "--json=-", "--record=recording"]);
    let live = report(command.args(["--", "cp", "rows", "new_2026-01-02_03-04-06.csv"]));
    assert_eq!((&live["app"], &live["frames"]["count"]), (&"new".into(), &40.into()));
    assert_eq!(explain(&folder.path().join("recording"))["frames"], live["frames"]);
}

#[test]
fn the_threads_of_the_process_that_writes_the_log_are_followed() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("rows"), HEADER.to_owned() + &steady(40).concat()).unwrap();
    let has_threads = |shell: &str| {
        // The shell's own name stands in for the library in its memory map.
        let game = format!("exec 3> log.{shell}.csv; cat rows >&3; sleep 5; :");
        let mut command = binary();
        command.current_dir(folder.path()).args(["run", "--frames.mangohud=.", "--json=-", "--", "sh", "-c"]);
        let report = report(command.arg(format!("cp /bin/sh {shell}; ./{shell} -c '{game}'")));
        assert_eq!(report["frames"]["count"], 40);
        let is_followed = !report["unreadable"].to_string().contains("threads");
        assert_eq!(report["app"], if is_followed { shell.to_owned() } else { format!("log.{shell}") });
        is_followed
    };
    assert!(has_threads("libMangoHud"));
    assert!(!has_threads("copier"));
}

#[test]
fn gfxinfo_is_polled_through_absence_overlap_and_a_hang() {
    let folder = TempDir::new().unwrap();
    let answer = |script: &str| {
        let draft = folder.path().join("draft");
        fs::write(&draft, script).and_then(|()| fs::rename(&draft, folder.path().join("answer"))).unwrap();
    };
    let dumpsys = folder.path().join("dumpsys");
    fs::write(&dumpsys, "#!/bin/sh\n[ \"$*\" = 'gfxinfo com.example framestats' ] && . \"${0%/*}/answer\"\n").unwrap();
    fs::set_permissions(&dumpsys, fs::Permissions::from_mode(0o755)).unwrap();
    answer("echo 'No process found for: com.example'");
    let mut command = binary();
    command.env("PATH", format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap()));
    let mut server = Server::launch(command.args(["--collector.disable-defaults", "--frames.gfxinfo=com.example"]));
    server.process.wait_for_line("No process found");

    let origin = accel_exporter::model::Time::now().0 - 2_000_000_000;
    answer(&format!("echo '{}'", dump(origin, 0..120)));
    wait_for_frames(&server, "com.example", 120);
    answer("exec sleep 60");
    server.process.wait_for_line("no answer within");
    answer(&format!("echo '{}'", dump(origin, 30..150)));
    wait_for_frames(&server, "com.example", 150);
}

#[test]
fn real_logs_give_the_frames_that_their_sources_state() {
    let Some(captures) = std::env::var_os("ACCEL_CAPTURES").map(PathBuf::from) else {
        return say_skipped("ACCEL_CAPTURES is not set");
    };
    for (file, count, milliseconds, sampled) in
        [("mangohud-interval100ms.csv", 97, 404.350, true), ("gfxinfo-framestats.txt", 68, 935.619, false)]
    {
        let report = explain(&captures.join("frame-logs").join(file));
        assert_eq!(report["frames"]["count"], count);
        assert!(
            (report["frames"]["mean_seconds"].as_f64().unwrap() * 1e3 * f64::from(count) - milliseconds).abs() < 1e-3
        );
        assert_eq!(report["notes"].to_string().contains("log_interval=0"), sampled);
    }
}

#[test]
fn a_cpu_whose_clock_fell_is_blamed_on_heat_only_if_it_was_hot() {
    for (celsius, cause) in [(99, "thermal"), (70, "unexplained")] {
        let (mut log, mut elapsed) = ("fps,frametime,gpu_load,cpu_temp,cpu_mhz,elapsed\n".to_owned(), 0_u64);
        for (milliseconds, sensors) in [(10, "80,70,4400".to_owned()), (20, format!("40,{celsius},2000"))] {
            for _ in 0..400 {
                elapsed += milliseconds * 1_000_000;
                log += &format!("{},{milliseconds},{sensors},{elapsed}\n", 1000 / milliseconds);
            }
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("game.csv"), log).unwrap();
        let output = binary().current_dir(&folder).args(["explain", "game.csv", "--json=-"]).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let largest = &report["slowdowns"][0]["causes"][0];
        assert!(largest["cause"] == cause && largest["evidence"].to_string().contains("2.00 GHz"), "{report:#}");
        if cause == "thermal" {
            assert!(largest["evidence"][0].as_str().unwrap().starts_with("The CPU was slowed"), "{report:#}");
            assert_eq!(largest["evidence"][1], "Its temperature went from 70 °C to 99 °C.");
        }
    }
}
