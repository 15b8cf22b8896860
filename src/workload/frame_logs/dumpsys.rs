//! Asks Android for an app's latest frames, again and again.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use super::gfxinfo::{GfxinfoDump, GfxinfoFrame};
use super::process;
use super::source::{Backlog, FrameStream, LogSource, Sinks, WarnOnChange};
use crate::model::Time;
use crate::text::each_line_of_command;

/// A dump holds a window's last 120 frames, which is this long at 240 Hz.
const PERIOD: Duration = Duration::from_millis(500);
const FRAMES_A_DUMP: usize = 120;
/// A frozen app never answers.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Enough for the dumps of 64 windows.
const FRAMES_REMEMBERED: usize = 64 * FRAMES_A_DUMP;

pub struct Poller {
    package: String,
    pid: Option<i32>,
    stream: FrameStream,
    seen: BTreeSet<GfxinfoFrame>,
    /// Frames that ended by then are not new.
    horizon: Time,
    failure: WarnOnChange,
    gaps: WarnOnChange,
}

impl Poller {
    pub fn new(package: &str, backlog: Backlog, sinks: Sinks) -> Self {
        let horizon = if backlog == Backlog::Count { Time(0) } else { Time::now() };
        let (pid, seen, failure, gaps) = Default::default();
        Self {
            package: package.to_owned(),
            pid,
            stream: FrameStream::new(package, sinks),
            seen,
            horizon,
            failure,
            gaps,
        }
    }

    /// With the first line of the output, which says what is wrong if it is no dump.
    fn dump(&self) -> io::Result<(GfxinfoDump, String)> {
        let (mut dump, mut first_line) = (GfxinfoDump::default(), None);
        each_line_of_command("dumpsys", &["gfxinfo", &self.package, "framestats"], TIMEOUT, |line| {
            first_line.get_or_insert_with(|| line.to_owned());
            dump.line(line);
        })?;
        Ok((dump, first_line.unwrap_or_default()))
    }

    fn take(&mut self, dump: GfxinfoDump) {
        if std::mem::replace(&mut self.pid, dump.pid) != dump.pid {
            self.stream.end();
        }
        let frames: BTreeSet<GfxinfoFrame> = dump.frames.into_values().flatten().collect();
        let new: Vec<_> =
            frames.difference(&self.seen).filter(|frame| frame.end > self.horizon).map(GfxinfoFrame::event).collect();
        if !self.seen.is_empty() && new.len() == frames.len() && new.len() >= FRAMES_A_DUMP {
            self.gaps.update(Some(format!("{}: some frames came and went between two dumps", self.package)));
        }
        self.stream.send(&new, || self.pid.filter(|pid| process::is_package(*pid, &self.package)));
        self.seen.extend(frames);
        while self.seen.len() > FRAMES_REMEMBERED {
            self.horizon = self.seen.pop_first().map_or(self.horizon, |forgotten| forgotten.end.max(self.horizon));
        }
    }
}

impl LogSource for Poller {
    fn period(&self) -> Duration {
        PERIOD
    }

    fn poll(&mut self, _last: bool) {
        let problem = match self.dump() {
            Ok((dump, _)) if dump.recognised => {
                self.take(dump);
                None
            }
            Ok((_, first_line)) => {
                self.stream.end();
                Some(format!("it said {first_line:?}"))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Some("there is no dumpsys here; run this on the Android device, from adb shell".to_owned())
            }
            Err(error) => Some(error.to_string()),
        };
        self.failure
            .update(problem.map(|problem| format!("no frames from `dumpsys gfxinfo {}`: {problem}", self.package)));
    }
}
