//! A task that a thread of its own repeats.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

/// Dropping it runs the task a last time, and waits for that.
pub struct Periodic(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Periodic {
    /// `task` is told whether this is the last time, and gives the pause before the next.
    pub fn start(name: &str, mut task: impl FnMut(bool) -> Duration + Send + 'static) -> std::io::Result<Self> {
        let (running, stopped) = mpsc::channel();
        let thread = crate::vital::spawn(name, move || {
            while stopped.recv_timeout(task(false)) == Err(RecvTimeoutError::Timeout) {}
            task(true);
        })?;
        Ok(Self(Some((running, thread))))
    }
}

impl Drop for Periodic {
    fn drop(&mut self) {
        let thread = self.0.take().map(|(_, thread)| thread);
        drop(thread.map(JoinHandle::join));
    }
}
