//! Frames that other tools measured, for programs that use no OpenCL.

mod columns;
mod dumpsys;
pub mod gfxinfo;
pub mod mangohud;
mod process;
mod saved;
mod sensors;
mod source;
mod watcher;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use anyhow::Context;

pub use self::saved::{Replayed, SavedLog};
pub use self::source::Backlog;
use self::source::{LogSource, Sinks};
use super::ProcessSampler;
use crate::model::EventSink;

#[derive(Clone, Debug)]
pub struct FrameLogSettings {
    /// Files, or folders in which logs appear.
    pub mangohud: BTreeSet<PathBuf>,
    /// Android packages.
    pub gfxinfo: BTreeSet<String>,
    pub backlog: Backlog,
}

/// Follows the logs until it is dropped, and then reads them to their ends.
pub struct FrameLogs(Vec<(mpsc::Sender<()>, JoinHandle<()>)>);

impl FrameLogs {
    pub fn start(settings: &FrameLogSettings, sampler: ProcessSampler, events: EventSink) -> anyhow::Result<Self> {
        let sinks = Sinks { events, sampler };
        let mut logs = Self(Vec::new());
        for path in &settings.mangohud {
            logs.spawn(watcher::Watcher::new(path, settings.backlog, sinks.clone()))?;
        }
        for package in &settings.gfxinfo {
            logs.spawn(dumpsys::Poller::new(package, settings.backlog, sinks.clone()))?;
        }
        Ok(logs)
    }

    fn spawn(&mut self, mut source: impl LogSource + 'static) -> anyhow::Result<()> {
        let (keep_going, stop) = mpsc::channel();
        let follow = move || {
            source.poll(false);
            while stop.recv_timeout(source.period()) == Err(RecvTimeoutError::Timeout) {
                source.poll(false);
            }
            source.poll(true);
        };
        let thread = thread::Builder::new().name("frame-log".into()).spawn(follow);
        self.0.push((keep_going, thread.context("cannot start a thread for a frame log")?));
        Ok(())
    }
}

impl Drop for FrameLogs {
    fn drop(&mut self) {
        // Collected first, so that all are told to stop before any is waited for.
        let threads: Vec<_> = self.0.drain(..).map(|(_, thread)| thread).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}
