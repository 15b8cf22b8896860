//! No output costs another file, or keeps `run` from ending.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::process::Signal;
use tempfile::TempDir;

use crate::support::{Process, binary};

fn exporter(folder: &TempDir, line: &str) -> Command {
    let mut command = binary();
    command.current_dir(folder).args(line.split(' '));
    command
}

fn make_pipe(path: &Path) {
    rustix::fs::mknodat(CWD, path, FileType::Fifo, Mode::RWXU, 0).unwrap();
}

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("kept"), "earlier").unwrap();
    fs::hard_link(path("kept"), path("hard")).unwrap();
    std::os::unix::fs::symlink("new", path("dangling")).unwrap();
    let refused = |command: &mut Command, why: &str| {
        let output = command.output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(why), "{command:?}: {output:?}");
        assert_eq!((output.status.code(), fs::read_to_string(path("kept")).unwrap().as_str()), (Some(1), "earlier"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 3, "{command:?}");
    };
    for line in [
        "run --record new --json ./new touch ran",
        "run --json dangling --html new touch ran",
        "run --record kept --html hard touch ran",
        "run --record hard cat kept",
        "run --json new touch new",
        "run --json kept --frames.mangohud kept touch ran",
        "run --json kept --ti.feed kept touch ran",
        "explain kept --html hard",
        "explain kept --html new --json new",
    ] {
        refused(&mut exporter(&folder, line), "would overwrite");
    }
    let kept = || File::options().read(true).append(true).open(path("kept")).unwrap();
    refused(exporter(&folder, "explain - --json kept").stdin(kept()), "overwrite standard input");
    refused(exporter(&folder, "run --record kept --json - true").stdout(kept()), "overwrite standard output");
    refused(exporter(&folder, "run --record /dev/stdout true").stdout(kept()), "overwrite standard output");
    refused(exporter(&folder, "explain kept --json -").stdout(kept()), "overwrite kept");
    refused(&mut exporter(&folder, "run --record - touch ran"), "--record needs a file");
    assert!(exporter(&folder, "run --record /dev/null --json /dev/null true").output().unwrap().status.success());
    for stream in ["/dev/stdout", "/proc/self/fd/1"] {
        let output = exporter(&folder, &format!("run --json {stream} printf earlier"))
            .stdout(File::create(path("kept")).unwrap())
            .output()
            .unwrap();
        assert!(
            output.status.success() && fs::read_to_string(path("kept")).unwrap().starts_with("earlier{"),
            "{stream}"
        );
    }
}

#[test]
fn a_pipe_that_nothing_reads_is_given_up_and_costs_no_other_file() {
    let folder = TempDir::new().unwrap();
    make_pipe(&folder.path().join("pipe"));
    let lines = ["run --record pipe --html a true", "run --json pipe --html b true"];
    for mut process in lines.map(|line| Process::start(&mut exporter(&folder, line))) {
        assert_eq!(process.wait().code(), Some(1));
        assert!(process.log().contains("cannot write pipe: nothing reads this pipe"));
    }
    assert!(folder.path().join("a").exists() && folder.path().join("b").exists());
}

#[test]
fn a_pipe_that_is_read_gets_the_whole_recording() {
    let folder = TempDir::new().unwrap();
    make_pipe(&folder.path().join("pipe"));
    let mut run = Process::start(&mut exporter(&folder, "run --record pipe sleep 600"));
    let mut pipe = File::open(folder.path().join("pipe")).unwrap();
    run.signal(Signal::TERM);
    std::io::copy(&mut pipe, &mut File::create(folder.path().join("copy")).unwrap()).unwrap();
    assert_eq!(run.wait().code(), Some(143));
    let output = exporter(&folder, "explain copy").output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("cut short"), "{output:?}");
}

#[test]
fn a_run_whose_reader_is_stuck_can_be_stopped() {
    let folder = TempDir::new().unwrap();
    make_pipe(&folder.path().join("pipe"));
    let pipe =
        rustix::fs::open(folder.path().join("pipe"), OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
            .unwrap();
    while rustix::io::write(&pipe, &[0; 4096]).is_ok() {}
    let mut process = Process::start(&mut exporter(&folder, "run --json pipe true"));
    process.wait_for_line("No kernel was launched");
    process.signal(Signal::TERM);
    assert_eq!(process.wait().signal(), Some(Signal::TERM.as_raw()));
}
