//! Frames that other tools measured, for programs that use no OpenCL.

mod columns;
mod dumpsys;
mod gfxinfo;
mod mangohud;
mod other_tools;
mod presentmon;
mod process;
mod saved;
mod sensors;
mod source;
mod watcher;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context;

pub use self::other_tools::other_tool;
pub use self::saved::SavedLog;
pub use self::source::Backlog;
use self::source::{LogSource, Sinks};
use super::ProcessSampler;
use crate::model::EventSink;
use crate::periodic::Periodic;

#[derive(Clone, Debug)]
pub struct FrameLogSettings {
    /// Files, or folders in which logs appear.
    pub mangohud: BTreeSet<PathBuf>,
    /// Android packages.
    pub gfxinfo: BTreeSet<String>,
    pub backlog: Backlog,
}

/// Follows the logs until it is dropped, and then reads them to their ends.
pub struct FrameLogs {
    _threads: Vec<Periodic>,
}

impl FrameLogs {
    pub fn start(settings: &FrameLogSettings, sampler: ProcessSampler, events: EventSink) -> anyhow::Result<Self> {
        let sinks = Sinks { events, sampler };
        let mangohud =
            settings.mangohud.iter().map(|path| follow(watcher::Watcher::new(path, settings.backlog, sinks.clone())));
        let gfxinfo =
            settings.gfxinfo.iter().map(|app| follow(dumpsys::Poller::new(app, settings.backlog, sinks.clone())));
        Ok(Self { _threads: mangohud.chain(gfxinfo).collect::<anyhow::Result<_>>()? })
    }
}

fn follow(mut source: impl LogSource + 'static) -> anyhow::Result<Periodic> {
    let poll = move |last| {
        source.poll(last);
        source.period()
    };
    Periodic::start("frame-log", poll).context("cannot start a thread for a frame log")
}
