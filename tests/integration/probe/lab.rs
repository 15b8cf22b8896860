//! Builds the C programs, and runs them with and without the probe.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::receiver::{Heard, Receiver, private_address};
use crate::support::{
    PATIENCE, available, binary, emulator, eventually, project_file, read_json, require, require_native, require_pocl,
};

pub const ALL: &[&str] = &["--timed-per-second", "all"];

/// The binary under test, for a shell.
pub fn exporter() -> String {
    let binary = binary();
    let words = std::iter::once(binary.get_program()).chain(binary.get_args());
    shlex::try_join(words.map(|word| word.to_str().unwrap())).unwrap()
}

pub struct Lab {
    folder: TempDir,
}

impl Lab {
    /// With `./on_fake`, linked directly with the scripted driver.
    pub fn fake() -> Option<Self> {
        let lab = Self::empty()?;
        lab.build_driver("libvendor.so");
        lab.build("on_fake.c", "on_fake", &["-lvendor", "-Wl,-rpath,$ORIGIN"]);
        Some(lab)
    }

    /// With `./on_pocl`, linked with the system's loader.
    pub fn pocl() -> Option<Self> {
        let lab = Self::empty().filter(|_| require_native() && require_pocl())?;
        lab.build("on_pocl.c", "on_pocl", &["-lOpenCL"]);
        Some(lab)
    }

    pub fn empty() -> Option<Self> {
        let ready = require(&["cc"]) && available(Path::new("/usr/include/CL/cl.h").exists(), "OpenCL's headers");
        ready.then(|| Self { folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap() })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn build_driver(&self, file: &str) {
        let soname = format!("-Wl,-soname,{}", file.rsplit('/').next().unwrap());
        self.build("fake_driver.c", file, &["-shared", &soname]);
    }

    pub fn build(&self, source: &str, output: &str, flags: &[&str]) {
        std::fs::create_dir_all(self.path(output).parent().unwrap()).unwrap();
        let mut cc = Command::new(std::env::var("ACCEL_TEST_CC").unwrap_or_else(|_| "cc".into()));
        cc.args(["-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-fPIC", "-pthread", "-L.", "-o", output]);
        cc.arg("-I").arg(project_file("include")).arg(project_file("tests/probe").join(source));
        assert!(cc.args(flags).arg("-ldl").current_dir(&self.folder).status().unwrap().success());
    }

    /// Runs `line` in a shell, with no probe. Programs that it starts are thus child processes.
    pub fn shell(&self, line: &str) -> Command {
        let emulated = |qemu| {
            let programs = ["./on_fake", "./linked", "./runtime"];
            programs.iter().fold(line.to_owned(), |line, program| line.replace(program, &format!("{qemu} {program}")))
        };
        let line = emulator().map_or(line.into(), emulated);
        let mut command = Command::new("sh");
        command.args(["-c", &line]).current_dir(&self.folder).env("ACCEL_EXPORTER_ADDRESS", private_address());
        command
    }

    /// Like `shell`, with what `accel-exporter env FLAGS` prints after the commands in `setup`.
    pub fn probed(&self, setup: &str, flags: &[&str], address: &str, line: &str) -> Command {
        let env = format!("{} env --export {}", exporter(), shlex::try_join(flags.iter().copied()).unwrap());
        let cache = shlex::try_quote(env!("CARGO_TARGET_TMPDIR")).unwrap();
        // The emulator itself could not load the probe.
        let to_guest = emulator().map_or("", |_| "export QEMU_SET_ENV=LD_PRELOAD=$LD_PRELOAD; unset LD_PRELOAD");
        let mut command = self.shell(&format!("{setup}\neval \"$(XDG_CACHE_HOME={cache} {env})\"\n{to_guest}\n{line}"));
        command.env("ACCEL_EXPORTER_ADDRESS", address);
        command
    }

    pub fn run(&self, flags: &[&str], line: &str) -> (Outcome, Heard) {
        self.run_after("", flags, line)
    }

    pub fn run_after(&self, setup: &str, flags: &[&str], line: &str) -> (Outcome, Heard) {
        let mut receiver = Receiver::bind(&private_address());
        let outcome = Running::start(self.probed(setup, flags, &receiver.address, line)).finish(&mut [&mut receiver]);
        (outcome, receiver.heard())
    }

    /// The text and the JSON of `run` or `explain`, which `line` begins with. `run` reads no hardware.
    #[track_caller]
    pub fn report(&self, setup: &str, line: &str) -> (String, serde_json::Value) {
        let (command, rest) = line.split_once(' ').unwrap();
        let flags = if command == "run" { "--collector.disable-defaults --probe-dir cache" } else { "" };
        let line = format!("{setup}\n{} {command} --json report.json {flags} {rest}", exporter());
        let outcome = Running::start(self.shell(&line)).finish(&mut []);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
        (outcome.text.trim().into(), read_json(&self.path("report.json")))
    }

    /// Checks that the probe changes neither output nor exit status, with every command timed.
    #[track_caller]
    pub fn run_unchanged(&self, line: &str) -> Heard {
        self.run_unchanged_after("", line)
    }

    #[track_caller]
    pub fn run_unchanged_after(&self, setup: &str, line: &str) -> Heard {
        let plain = Running::start(self.shell(&format!("{setup}\n{line}"))).finish(&mut []);
        assert!(plain.status.is_some_and(|status| status < 90), "the scenario itself fails: {plain:?}");
        let (probed, heard) = self.run_after(setup, ALL, line);
        assert_eq!(probed, plain);
        heard
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: Option<i32>,
    /// Standard output and error.
    pub text: String,
}

impl Outcome {
    /// The number that the program printed after `label`.
    #[track_caller]
    pub fn value(&self, label: &str) -> i64 {
        let line = self.text.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(": "));
        line.unwrap_or_else(|| panic!("no {label} in {self:?}")).parse().unwrap()
    }
}

pub struct Running {
    child: Child,
    log: File,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let log = tempfile::tempfile().unwrap();
        let output = || log.try_clone().unwrap();
        Self { child: command.stdin(Stdio::piped()).stdout(output()).stderr(output()).spawn().unwrap(), log }
    }

    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Waits until the program has printed something more.
    pub fn ask(&mut self, line: &str) {
        let before = self.log.metadata().unwrap().len();
        self.say(line);
        eventually("an answer", || (self.log.metadata().unwrap().len() > before).then_some(()));
    }

    pub fn finish(mut self, receivers: &mut [&mut Receiver]) -> Outcome {
        drop(self.child.stdin.take());
        let deadline = Instant::now() + 4 * PATIENCE;
        loop {
            let status = self.child.try_wait().unwrap();
            receivers.iter_mut().for_each(|receiver| _ = receiver.poll());
            if let Some(status) = status {
                self.log.rewind().unwrap();
                return Outcome { status: status.code(), text: std::io::read_to_string(&self.log).unwrap() };
            }
            assert!(Instant::now() < deadline, "the program hangs");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
