//! TI's text through every kind of input, and from the C feeder.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};
use tempfile::TempDir;

use super::{assert_value, compile, load};
use crate::support::{Scrape, Server, binary, eventually, free_port, get, project_file, require};

const CONSOLE: &str = include_str!("../../fixtures/ti/j721s2-console.txt");

fn exporter(flags: &[&str]) -> Server {
    Server::start(["--collector.disable-defaults"].iter().chain(flags))
}

fn following(path: &Path, timeout: &str) -> Server {
    exporter(&["--ti.feed", path.to_str().unwrap(), "--ti.feed-timeout", timeout])
}

fn line(percent: u32) -> String {
    format!("CPU:  C7X_1: TOTAL LOAD = {percent:3}. 0 % ( HWI =   0. 0 %, SWI =   0. 0 % )\r\n")
}

#[track_caller]
fn wait_for_load(server: &Server, percent: u32) -> Scrape {
    server.scrape_until("the load", |scrape| load(scrape, "c7x_1") == Some(f64::from(percent) / 100.0))
}

fn has_every_node(scrape: &Scrape) -> bool {
    scrape.matching("accel_ti_node_executions_total", &[]).len() == 4
}

#[test]
fn a_whole_report_becomes_metrics_and_the_answer() {
    let folder = TempDir::new().unwrap();
    let import_log = folder.path().join("net.bin_netLog.txt");
    fs::write(&import_log, "\u{feff}Num of Layer Detected : 9\r\nTotal Giga Macs : 10.0000\r\n").unwrap();
    let console = project_file("tests/fixtures/ti/j721s2-console.txt");
    let flags = ["--ti.feed", console.to_str().unwrap(), "--ti.model-log", import_log.to_str().unwrap()];
    let server = exporter(&[&flags[..], &["--ti.wanted-fps=100", "--ti.feed-timeout=1h"]].concat());
    let scrape = server.scrape_until("the report", has_every_node);
    let c7x = [("device", "c7x_1")];
    for (name, labels, expected) in [
        ("accel_ti_soc_info", &[("soc", "J721S2")][..], 1.0),
        ("accel_device_utilization_ratio", &[("device", "mpu1_0")], 0.0909),
        ("accel_device_utilization_ratio", &[("device", "msc0")], 0.1554),
        ("accel_ti_max_frames_per_second", &c7x, 84.58),
        ("accel_ti_headroom_ratio", &c7x, -0.1823),
        ("accel_ti_delivered_operations_per_second", &[], 1.201e12),
        ("accel_ti_attainable_operations_per_second", &[], 1.6915e12),
        ("accel_ti_peak_operations_per_second", &[], 8e12),
        ("accel_ti_node_executions_total", &[("graph", "detection"), ("node", "tidl_node"), c7x[0]], 1289.0),
        ("accel_ti_node_mean_duration_seconds", &[("device", "c7x_2")], 0.006123),
        ("accel_ti_task_utilization_ratio", &[("task", "IPC_TEST_TX")], 0.0025),
        ("accel_ti_heap_used_bytes", &c7x, 67_108_864.0),
        ("accel_ti_ddr_bytes_per_second", &[("direction", "write")], 1978e6),
    ] {
        assert_value(&scrape, name, labels, expected);
    }
    if require(&["promtool"]) {
        fs::write(folder.path().join("scrape"), &scrape.text).unwrap();
        let scrape = File::open(folder.path().join("scrape")).unwrap();
        assert!(Command::new("promtool").args(["check", "metrics"]).stdin(scrape).status().unwrap().success());
    }
}

#[test]
fn a_file_is_followed_as_it_appears_grows_and_is_replaced() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("ti.log");
    let mut server = following(&path, "1h");
    server.process.wait_for_line("No such file");
    fs::write(&path, line(10)).unwrap();
    wait_for_load(&server, 10);
    File::options().append(true).open(&path).unwrap().write_all(line(20).as_bytes()).unwrap();
    wait_for_load(&server, 20);
    fs::write(&path, line(30).repeat(2)).unwrap();
    wait_for_load(&server, 30);
    fs::rename(&path, folder.path().join("ti.log.1")).unwrap();
    fs::write(&path, line(40)).unwrap();
    wait_for_load(&server, 40);
}

#[test]
fn values_expire_when_a_fifo_falls_silent_and_return_with_its_next_writer() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("fifo");
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    let server = following(&path, "1s");
    for percent in [10, 20] {
        eventually("the load", || {
            fs::write(&path, line(percent)).unwrap();
            load(&server.scrape(), "c7x_1").filter(|load| *load == f64::from(percent) / 100.0)
        });
        let scrape = server.scrape_until("expiry", |scrape| load(scrape, "c7x_1").is_none());
        assert_eq!(scrape.value("accel_collector_success", &[("collector", "ti_feed")]), Some(0.0));
        assert_eq!(scrape.value("accel_device_info", &[]), None);
    }
}

#[test]
fn a_serial_console_is_read_in_pieces_and_nothing_is_echoed_to_the_board() {
    let mut board = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap());
    unlockpt(&board).unwrap();
    let server = following(Path::new(ptsname(&board, []).unwrap().to_str().unwrap()), "1h");
    eventually("raw mode", || (!tcgetattr(&board).unwrap().local_modes.contains(LocalModes::ECHO)).then_some(()));
    let noisy = CONSOLE.replace('\n', "\r\n[MCU2_0]  12.5 s: \x03\x04tick\r\n\x1b[0m");
    let mut random = fastrand::Rng::with_seed(2);
    let mut rest = noisy.as_bytes();
    while !rest.is_empty() {
        rest = &rest[board.write(&rest[..random.usize(1..90).min(rest.len())]).unwrap()..];
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..8)));
    }
    let scrape = server.scrape_until("the report", has_every_node);
    assert_eq!((load(&scrape, "c7x_1"), load(&scrape, "c7x_2")), (Some(0.71), Some(0.38)));
    rustix::io::ioctl_fionbio(&board, true).unwrap();
    assert_eq!(board.read(&mut [0; 64]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn standard_input_may_end_without_ending_the_exporter() {
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = binary();
    command.args([
        "--collector.disable-defaults",
        "--ti.feed=-",
        "--ti.feed-timeout=1h",
        "--web.listen-address",
        &address,
    ]);
    command.env("ACCEL_EXPORTER_ADDRESS", format!("@accel-test-{:x}", fastrand::u64(..)));
    let mut exporter = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    exporter.stdin.take().unwrap().write_all(line(55).trim_end().as_bytes()).unwrap();
    let load = eventually("the load", || load(&Scrape::parse(get(&format!("http://{address}/metrics"))?), "c7x_1"));
    exporter.kill().and_then(|()| exporter.wait()).unwrap();
    assert_eq!(load, 0.55);
}

fn is_running(id: &str) -> bool {
    fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_command_is_restarted_when_it_fails_or_hangs_and_dies_with_the_exporter() {
    let folder = TempDir::new().unwrap();
    let script = "if mkdir failed 2>/dev/null; then sleep 1; exit 7; fi; sleep 300 & echo $! >> ids; wait";
    let command = format!("cd {}; {script}", folder.path().display());
    let mut server = exporter(&["--ti.feed-command", &command, "--ti.feed-timeout=1s"]);
    server.process.wait_for_line("exit status: 7");
    let ids = eventually("two hung starts", || {
        let ids = fs::read_to_string(folder.path().join("ids")).ok()?;
        (ids.lines().count() >= 2).then(|| ids.lines().map(String::from).collect::<Vec<_>>())
    });
    assert!(!is_running(&ids[0]));
    server.process.signal(Signal::KILL);
    eventually("the command's child to end", || (!is_running(&ids[1])).then_some(()));
}

fn build_feeder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let library = folder.path().join("libtivision_apps.so");
    compile("tests/fixtures/ti/stub_vision_apps.c", &library, &["-shared", "-fPIC"]);
    compile("feeder/ti_feeder.c", &folder.path().join("feeder"), &[library.to_str().unwrap()]);
    folder
}

#[test]
fn the_feeder_feeds_the_exporter() {
    let folder = build_feeder();
    let server = exporter(&["--ti.feed-command", &format!("{}/feeder 100", folder.path().display())]);
    let is_busy = |scrape: &Scrape| scrape.value("accel_device_busy_seconds_total", &[]).is_some_and(|busy| busy > 0.0);
    assert_eq!(load(&server.scrape_until("two reports", is_busy), "c7x_1"), Some(0.7105));
}

#[test]
fn the_feeder_initialises_once_and_always_cleans_up() {
    let folder = build_feeder();
    let feeder = || Command::new(folder.path().join("feeder"));
    let outcome = |output: std::process::Output| (output.status.code(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(
        outcome(feeder().args(["100", "2"]).output().unwrap()),
        (Some(0), "init\nreset\nprint\nprint\ndeinit\n".into())
    );
    assert_eq!(feeder().arg("5").output().unwrap().status.code(), Some(2));
    assert_eq!(feeder().env("STUB_INIT_FAILS", "1").output().unwrap().status.code(), Some(1));

    let mut cut_off = feeder().arg("100").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(cut_off.stdout.take());
    let (code, calls) = outcome(cut_off.wait_with_output().unwrap());
    assert!(code == Some(0) && calls.ends_with("print\ndeinit\n"), "{calls}");
}

#[test]
fn a_nodes_name_stays_text_in_the_live_report() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, CONSOLE.replace("prepare", "pre\u{7f}\u{202e}pare")).unwrap();
    let server = following(file.path(), "1h");
    server.scrape_until("the report", has_every_node);
    let report = server.get("/report.txt").unwrap();
    assert!(report.contains(r"pre\u{7f}\u{202e}pare"), "{report}");
}

#[test]
fn the_live_page_has_a_saved_logs_verdict_and_a_level_load() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("ti.log");
    fs::write(&path, CONSOLE).unwrap();
    let goal = ["--ti.wanted-fps=100", "--ti.model-gmacs=10"];
    let saved = binary().args(["explain", "--json=-"]).arg(&path).args(goal).output().unwrap().stdout;
    let saved: serde_json::Value = serde_json::from_slice(&saved).unwrap();
    // The busiest unit comes first, since a sample may fall between any two lines.
    fs::write(&path, line(71) + CONSOLE).unwrap();
    let server = exporter(&[&["--ti.feed", path.to_str().unwrap(), "--ti.feed-timeout=1h"], &goal[..]].concat());
    server.scrape_until("the report", has_every_node);
    let live: serde_json::Value = serde_json::from_str(&server.get("/report.json").unwrap()).unwrap();
    assert_eq!((&live["summary"], &live["ti"]["verdict"]), (&saved["summary"], &"not_enough".into()));

    let busy = |scrape: &Scrape| scrape.value("accel_device_busy_seconds_total", &[("device", "c7x_1")]);
    for _ in 0..3 {
        let before = busy(&server.scrape());
        std::thread::sleep(std::time::Duration::from_millis(600));
        File::options().append(true).open(&path).unwrap().write_all(line(71).as_bytes()).unwrap();
        server.scrape_until("another report", |scrape| busy(scrape) > before);
    }
    let page = server.get("/report").unwrap();
    assert!(page.contains(&format!("<h1>{}</h1>", saved["summary"][0].as_str().unwrap())), "{page}");
    assert!(!page.contains("No kernel was launched"));
    if !crate::support::require(&["chromium"]) {
        return;
    }
    // The busiest unit's line is level.
    let mut browser = crate::support::Browser::desktop();
    browser.open(&format!("http://{}/report", server.address));
    let loads = (1..40).map(|step| {
        browser.hover(f64::from(step) / 40.0);
        let keys = browser.texts(".chart:has([aria-label^='Device load']) .key b");
        keys.iter().filter_map(|load| load.split(['.', ' ']).next()?.parse::<u32>().ok()).max()
    });
    assert_eq!(std::collections::BTreeSet::from_iter(loads.flatten()), [71].into());
}
