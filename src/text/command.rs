//! The output of a program that may never finish.

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{Lines, wait_readable};

/// Gives the lines of both output streams. The program is killed once they end, or after `limit`.
pub fn each_line_of_command(
    program: impl AsRef<OsStr>,
    arguments: &[&str],
    limit: Duration,
    on_line: impl FnMut(&str),
) -> io::Result<()> {
    let (output, writer) = io::pipe()?;
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let result = read_within(&output, limit, on_line);
    let _ = child.kill().and_then(|()| child.wait());
    result
}

fn read_within(output: &PipeReader, limit: Duration, mut on_line: impl FnMut(&str)) -> io::Result<()> {
    let (deadline, mut lines) = (Instant::now() + limit, Lines::default());
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        if wait_readable(output, left)? && !lines.read_from(output, &mut on_line)? {
            lines.finish().inspect(|last| on_line(last));
            return Ok(());
        }
    }
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {limit:?}")))
}
