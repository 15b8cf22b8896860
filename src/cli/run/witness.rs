//! Tells a signal to the whole process group or service from one to `run` alone, which the kernel does not.
//!
//! An idle `cat` beside the program collects the former. It is not a copy of this program, which `pkill` and `pidof`
//! would pick along with `run`.

use std::process::{Child, Command, Stdio};

use procfs::process::Process;

use super::inherited;

/// Without `cat` or `/proc` it sees nothing, so a signal may come twice but is not lost.
pub struct Witness(Option<Child>);

impl Witness {
    pub fn start() -> Self {
        let mut cat = Command::new("cat");
        // The pipe ends it even if this process is killed.
        cat.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(inherited::block_all(&mut cat).spawn().ok())
    }

    /// The signals since the last call: bit 0 is signal 1.
    pub fn take_seen(&mut self) -> u64 {
        let status = self.0.as_ref().and_then(|cat| Process::new(cat.id() as i32).ok()?.status().ok());
        let seen = status.map_or(0, |status| status.shdpnd);
        if seen != 0 {
            // Another process's pending signals cannot be cleared.
            *self = Self::start();
        }
        seen
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(cat) = &mut self.0 {
            let _ = cat.kill().and_then(|()| cat.wait());
        }
    }
}
