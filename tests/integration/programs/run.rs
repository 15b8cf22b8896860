use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{FixtureHost, Process, binary, camera_pipeline, eventually, read_json, require, require_pocl};

fn run(flags: &[&str], script: &str) -> Command {
    let mut command = binary();
    command.arg("run").args(flags).args(["--", "sh", "-c", script]);
    command
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn streams_and_exit_status_are_the_programs_own() {
    let mut command = run(&[], "cat; echo complaint >&2; exit 7");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"input\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(7), b"input\n".as_slice()));
    assert!(errors(&output).starts_with("complaint\n") && errors(&output).contains("No kernel was launched"));
    assert_eq!(run(&[], "kill -KILL $$").output().unwrap().status.code(), Some(137));
}

#[test]
fn signals_reach_the_program_and_the_report_still_comes() {
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::USR1, "USR1")] {
        let mut process =
            Process::start(&mut run(&[], &format!("trap 'exit 42' {name}; echo ready; while :; do sleep 0.05; done")));
        process.wait_for_line("ready");
        process.signal(signal);
        assert_eq!(process.wait().code(), Some(42));
        assert!(process.log().contains("No kernel was launched"));
    }
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let inner = run(&[], "kill -HUP $$; echo survived");
    let mut outer = Command::new("sh");
    outer.args(["-c", "trap '' HUP; exec \"$@\"", "sh"]).arg(inner.get_program()).args(inner.get_args());
    assert_eq!(outer.output().unwrap().stdout, b"survived\n");
}

#[test]
fn the_program_ignores_just_what_it_would_have() {
    for setting in ["--default-signal", "--ignore-signal=PIPE", "--ignore-signal=CHLD,TERM"] {
        let ignored = |before: &[&std::ffi::OsStr]| {
            let output =
                Command::new("env").arg(setting).args(before).args(["grep", "SigIgn", "/proc/self/status"]).output();
            let line = String::from_utf8(output.unwrap().stdout).unwrap();
            // The C library keeps some higher ones to itself.
            u64::from_str_radix(line["SigIgn:".len()..].trim(), 16).unwrap() & 0x7fff_ffff
        };
        assert_eq!(ignored(&[binary().get_program(), "run".as_ref()]), ignored(&[]), "{setting}");
    }
}

#[test]
fn a_signal_to_the_process_group_reaches_the_program_once() {
    let script = "trap 'echo hup' HUP; trap 'echo got' USR1; trap 'echo synced' USR2; trap 'exit 42' TERM
                  echo ready; while :; do sleep 0.05; done";
    // The second program has left the group, and needs the signal passed on.
    for (before, in_group) in [("env", true), ("setsid", false)] {
        if !require(&[before]) {
            return;
        }
        // Under nohup, SIGHUP would stay ignored.
        let (inner, mut command) = (binary(), Command::new("env"));
        command.arg("--default-signal=HUP").arg(inner.get_program()).args(inner.get_args());
        let mut process = Process::start(command.args(["run", before, "sh", "-c", script]).process_group(0));
        process.wait_for_line("ready");
        process.signal(Signal::HUP);
        process.wait_for_line("hup");
        // Held, so that a second signal could not merge with the first.
        process.signal(Signal::STOP);
        kill_process_group(Pid::from_raw(process.id() as i32).unwrap(), Signal::USR1).unwrap();
        if in_group {
            process.wait_for_line("got");
        }
        process.signal(Signal::CONT);
        process.signal(Signal::USR2);
        process.wait_for_line("synced");
        let count = |process: &Process| process.log().matches("got\n").count();
        process.wait_for_line("got");
        assert_eq!(count(&process), 1);
        process.signal(Signal::USR1);
        process.signal(Signal::TERM);
        assert_eq!((process.wait().code(), count(&process)), (Some(42), 2));
    }
}

#[test]
fn a_process_that_lives_on_is_named() {
    let script = "echo daemon $( (sh -c 'echo $$; exec >&-; while :; do sleep 0.05; done' &) )";
    let mut process = Process::start(&mut run(&[], script));
    let daemon = process.wait_for_line("daemon ");
    let status = process.wait();
    kill_process(Pid::from_raw(daemon.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert!(status.success() && process.log().contains(&format!("sh (process {daemon})")));
    assert!(!errors(&run(&[], "true").output().unwrap()).contains("ended but left"));
}

#[test]
fn mistakes_are_found_before_the_program_runs_and_cost_no_file() {
    for flag in ["--json", "--html", "--record"] {
        let output = run(&[flag, "/no/such/folder/out"], "echo ran").output().unwrap();
        assert!(output.stdout.is_empty() && !output.status.success());
        assert!(errors(&output).contains("cannot write /no/such/folder/out") && errors(&output).lines().count() == 1);
    }
    let folder = TempDir::new().unwrap();
    let kept = folder.path().join("kept");
    std::fs::write(&kept, "earlier").unwrap();
    for flag in ["--json", "--record"] {
        let output = binary().args(["run", flag]).arg(&kept).arg("no-such-program").output().unwrap();
        assert_eq!((output.status.code(), std::fs::read_to_string(&kept).unwrap().as_str()), (Some(127), "earlier"));
        assert!(errors(&output).contains("cannot run no-such-program"));
    }
}

#[test]
fn a_run_that_shows_nothing_says_what_to_do() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("train.py"), "").unwrap();
    for (arguments, advice) in [
        (&["train.py"][..], "write ./train.py"),
        (&["./train.py"], "make it executable"),
        (&["false"], "The program failed (exit status: 1)"),
        (&["--probe.listen-address=tcp:127.0.0.1:0", "true"], "No app connected to tcp:127.0.0.1"),
    ] {
        let errors = errors(&binary().current_dir(&folder).arg("run").args(arguments).output().unwrap());
        assert!(errors.contains(advice), "{errors}");
    }
}

#[test]
fn a_run_reports_its_kernels_here_and_to_the_exporter_and_its_recording_says_the_same() {
    if !require_pocl() {
        return;
    }
    let host = FixtureHost::new("");
    let server = host.serve();
    let mut command = binary();
    command.current_dir(host.root()).env("ACCEL_EXPORTER_ADDRESS", &server.probe_address);
    command.args(["run", "--timed-per-second=all", "--json=run.json", "--record=run.rec", "--"]);
    let output = command.arg(camera_pipeline()).args(["--frames=50", "--width=160", "--height=120"]).output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));

    let report = read_json(&host.path("run.json"));
    assert_eq!((&report["version"], &report["frames"]["count"]), (&1.into(), &50.into()));
    assert_eq!(report["frames"]["source"], "kernel:to_rgb");
    let kernels = report["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), 2);
    for kernel in kernels {
        assert_eq!((&kernel["launches"], &kernel["timed"]), (&50.into(), &50.into()));
        let seconds = ["p50_seconds", "p99_seconds", "max_seconds"].map(|field| kernel[field].as_f64().unwrap());
        assert!(seconds[0] > 0.0 && seconds.is_sorted(), "{kernel}");
        assert!(
            errors(&output)
                .lines()
                .any(|line| line.starts_with(kernel["name"].as_str().unwrap()) && line.contains(" 50 "))
        );
    }
    server.scrape_until("the launches", |scrape| scrape.value("accel_kernel_launches_total", &[]) == Some(100.0));

    let again = binary().current_dir(host.root()).args(["explain", "run.rec", "--json=again.json"]).output().unwrap();
    assert!(errors(&output).ends_with(&String::from_utf8(again.stdout).unwrap()));
    assert_eq!(read_json(&host.path("again.json")), report);
}

#[test]
fn a_program_that_is_killed_after_it_reached_the_device_is_said_to_be() {
    if require_pocl() {
        let script = format!("{} --frames=5 --width=160 --height=120; kill -KILL $$", camera_pipeline().display());
        let errors = errors(&run(&[], &script).output().unwrap());
        assert!(errors.contains("to_rgb") && errors.contains("The program died (signal: 9"), "{errors}");
    }
}

#[test]
fn a_recording_outlives_a_crash() {
    if !require_pocl() {
        return;
    }
    let folder = TempDir::new().unwrap();
    let mut command = binary();
    command.current_dir(folder.path()).args([
        "run",
        "--record=run.rec",
        "--",
        "sh",
        "-c",
        "echo program $$; exec \"$@\"",
        "sh",
    ]);
    let mut process =
        Process::start(command.arg(camera_pipeline()).args(["--frames=20000", "--width=160", "--height=120"]));
    let program = rustix::process::Pid::from_raw(process.wait_for_line("program ").parse().unwrap()).unwrap();
    let explain = || -> Option<Value> {
        serde_json::from_slice(
            &binary().current_dir(folder.path()).args(["explain", "run.rec", "--json=-"]).output().unwrap().stdout,
        )
        .ok()
    };
    eventually("frames on disk", || explain().filter(|report| report["frames"]["count"].as_u64() > Some(20)));
    process.signal(Signal::KILL);
    rustix::process::kill_process(program, Signal::KILL).unwrap();
    process.wait();
    let report = explain().unwrap();
    assert!(
        report["frames"]["count"].as_u64() > Some(20) && report["notes"].to_string().contains("cut short"),
        "{report}"
    );
}
