//! A child process that ends with its test.

use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::eventually;

pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Standard output and error both go to the log.
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn().unwrap();
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Waits for a whole line that holds `marker`, and gives the rest of that line.
    #[track_caller]
    pub fn wait_for_line(&mut self, marker: &str) -> String {
        eventually(marker, || {
            let ended = self.child.try_wait().unwrap();
            let log = self.log();
            let rest = log.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(rest.is_some() || ended.is_none(), "ended with {ended:?} before printing {marker:?}:\n{log}");
            rest.map(|(line, _)| line.to_owned())
        })
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process to end", || self.child.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("log of process {}:\n{}", self.id(), self.log());
        }
    }
}
