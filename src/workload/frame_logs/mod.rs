//! Frames that other tools measured, for programs that use no OpenCL.

mod columns;
mod dumpsys;
mod folder;
pub mod gfxinfo;
pub mod mangohud;
mod process;
mod saved;
mod sensors;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Context;

pub use self::saved::{Replayed, SavedLog};
use super::Follower;
use crate::app_name::AppName;
use crate::model::{Event, EventSink, ProgramId};

/// What to do with frames from before the start, in a named file or in the first dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    Count,
    Skip,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Files, or folders in which logs appear.
    pub mangohud: BTreeSet<PathBuf>,
    /// Android packages.
    pub gfxinfo: BTreeSet<String>,
    pub backlog: Backlog,
}

trait Source: Send {
    fn period(&self) -> Duration;

    /// `last` is the poll at the end, after which nothing may be left unread.
    fn poll(&mut self, last: bool);
}

/// Follows the logs until it is dropped, and then reads them to their ends.
pub struct FrameLogs(Vec<(mpsc::Sender<()>, JoinHandle<()>)>);

impl FrameLogs {
    pub fn start(settings: &Settings, follower: Follower, events: EventSink) -> anyhow::Result<Self> {
        let outlet = Outlet { events, follower };
        let mut logs = Self(Vec::new());
        for path in &settings.mangohud {
            logs.spawn(folder::Watcher::new(path, settings.backlog, outlet.clone()))?;
        }
        for package in &settings.gfxinfo {
            logs.spawn(dumpsys::Poller::new(package, settings.backlog, outlet.clone()))?;
        }
        Ok(logs)
    }

    fn spawn(&mut self, mut source: impl Source + 'static) -> anyhow::Result<()> {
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

#[derive(Clone)]
struct Outlet {
    events: EventSink,
    follower: Follower,
}

/// One app's frames. It becomes a program with its first frame, so that a log with none is no app.
struct Stream {
    /// As the log names it.
    app: String,
    outlet: Outlet,
    program: Option<ProgramId>,
}

impl Stream {
    fn new(app: &str, outlet: Outlet) -> Self {
        Self { app: app.to_owned(), outlet, program: None }
    }

    /// `find_process` is asked once for each program. The process's own name is the one that its other series have.
    fn send(&mut self, frames: &[Event], find_process: impl Fn() -> Option<i32>) {
        for batch in frames.chunks(1024) {
            let program = *self.program.get_or_insert_with(|| {
                let (program, pid, mut name) = (ProgramId::fresh(), find_process(), AppName::default());
                pid.inspect(|pid| name.refresh(&Path::new("/proc").join(pid.to_string())));
                let app = name.known().unwrap_or(&self.app);
                (self.outlet.events)(program, &[Event::Started { app: app.to_owned() }]);
                pid.inspect(|pid| self.outlet.follower.follow(program, app, *pid));
                program
            });
            (self.outlet.events)(program, batch);
        }
    }

    fn end(&mut self) {
        if let Some(program) = self.program.take() {
            self.outlet.follower.forget(program);
            (self.outlet.events)(program, &[Event::Ended]);
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.end();
    }
}

/// Logs a problem when it begins or changes, not at every poll.
#[derive(Default)]
struct Complaint(Option<String>);

impl Complaint {
    fn update(&mut self, problem: Option<String>) {
        if let Some(new) = problem.as_ref().filter(|_| problem != self.0) {
            tracing::warn!("{new}");
        }
        self.0 = problem;
    }
}
