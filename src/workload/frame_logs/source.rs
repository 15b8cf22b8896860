//! What all followed logs share.

use std::path::Path;
use std::time::Duration;

use crate::app_name::AppName;
use crate::model::{AppId, Event, EventSink, ProgramId};
use crate::workload::ProcessSampler;

/// What to do with frames from before the start, in a named file or in the first dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    Count,
    Skip,
}

pub trait LogSource: Send {
    fn period(&self) -> Duration;

    /// `last` is the poll at the end, after which nothing may be left unread.
    fn poll(&mut self, last: bool);
}

#[derive(Clone)]
pub struct Sinks {
    pub events: EventSink,
    pub sampler: ProcessSampler,
}

/// One app's frames. It becomes a program with its first frame, so that a log with none is no app.
pub struct FrameStream {
    /// As the log names it.
    app: String,
    sinks: Sinks,
    program: Option<ProgramId>,
}

impl FrameStream {
    pub fn new(app: &str, sinks: Sinks) -> Self {
        Self { app: app.to_owned(), sinks, program: None }
    }

    /// `find_process` is asked once for each program. The process's own name is the one that its other series have.
    pub fn send(&mut self, frames: &[Event], find_process: impl Fn() -> Option<i32>) {
        for batch in frames.chunks(1024) {
            let program = *self.program.get_or_insert_with(|| {
                let (program, pid, mut name) = (ProgramId::fresh(), find_process(), AppName::default());
                let owners = &self.sinks.sampler.owners;
                pid.inspect(|pid| name.refresh_with_owner(&Path::new("/proc").join(pid.to_string()), owners));
                let app = AppId::new(name.known().unwrap_or(&self.app), name.owner());
                (self.sinks.events)(program, &[Event::Started { app: app.clone() }]);
                pid.inspect(|pid| self.sinks.sampler.follow(program, &app, *pid));
                program
            });
            (self.sinks.events)(program, batch);
        }
    }

    pub fn end(&mut self) {
        if let Some(program) = self.program.take() {
            self.sinks.sampler.forget(program);
            (self.sinks.events)(program, &[Event::Ended]);
        }
    }
}

impl Drop for FrameStream {
    fn drop(&mut self) {
        self.end();
    }
}

/// Logs a problem when it begins or changes, not at every poll.
#[derive(Default)]
pub struct WarnOnChange(Option<String>);

impl WarnOnChange {
    pub fn update(&mut self, problem: Option<String>) {
        if let Some(new) = problem.as_ref().filter(|_| problem != self.0) {
            tracing::warn!("{new}");
        }
        self.0 = problem;
    }
}
