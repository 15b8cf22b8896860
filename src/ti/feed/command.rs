//! A feed command that never outlives the exporter.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::text::wait_readable;

/// Leads the command's process group, and ends it when its own input closes: also when the exporter is killed.
const GUARD: &str = "read line; trap '' TERM; kill -s TERM 0; sleep 1; kill -s KILL 0";

pub struct FeedCommand {
    guard: Child,
    command: Child,
    output: ChildStdout,
    longest_silence: Duration,
}

impl FeedCommand {
    pub fn start(command: &str, longest_silence: Duration) -> io::Result<Self> {
        let shell = |script: &str, group: u32| {
            let mut shell = Command::new("sh");
            // The command's input stays open and empty, since `ssh` and `nc` take its end as a reason to leave.
            shell.args(["-c", script]).process_group(group as i32).stdin(Stdio::piped());
            shell
        };
        let mut guard = shell(GUARD, 0).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut command =
            shell(command, guard.id()).stdout(Stdio::piped()).spawn().inspect_err(|_| drop(guard.wait()))?;
        let output = command.stdout.take().expect("stdout is piped");
        Ok(Self { guard, command, output, longest_silence })
    }

    /// Ends whatever is left of the command.
    pub fn finish(&mut self) -> io::Result<ExitStatus> {
        // `wait` closes the guard's input first.
        self.guard.wait()?;
        // In case it has left the group.
        self.command.kill()?;
        self.command.wait()
    }
}

impl Read for FeedCommand {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !wait_readable(&self.output, self.longest_silence)? {
            return Err(io::Error::other(format!("it printed nothing for {:?}", self.longest_silence)));
        }
        self.output.read(buffer)
    }
}

impl Drop for FeedCommand {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
