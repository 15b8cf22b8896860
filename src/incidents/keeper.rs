//! Looks for trouble in the live timeline, and records it. It has a thread of its own, so a slow disk delays nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use tracing::subscriber::{NoSubscriber, with_default};

use super::Folder;
use super::summary::{Summary, TOLERANCE};
use crate::explain::{Onset, Subject, Trouble, onsets};
use crate::model::{ProgramId, Time, WallClock};
use crate::periodic::Periodic;
use crate::pipeline::Pipeline;
use crate::recording::Header;
use crate::timeline::{Frame, Join, Program};

/// A look is followed by a pause of this many times its length, within these limits.
const PAUSE_FACTOR: u32 = 100;
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// How much is recorded around an onset: a time, or a number of frames if those take longer.
const BEFORE: (Duration, f64) = (Duration::from_secs(60), 200.0);
const AFTER: (Duration, f64) = (Duration::from_secs(30), 50.0);
const LONGEST_SIDE: Duration = Duration::from_secs(240);
/// An older onset is only where the live history begins, in the middle of something known.
const OLDEST_ONSET: Duration = Duration::from_secs(480);

pub struct Keeper {
    pipeline: Arc<Pipeline>,
    folder: Arc<Folder>,
    programs: BTreeMap<ProgramId, Progress>,
}

/// Its times are on the program's clock.
#[derive(Default)]
struct Progress {
    /// What began by then is in a recording already. A hitch's does not stand for a slowdown.
    slowdowns_to: Time,
    hitches_to: Time,
    /// The end of its frames at the last look, and whether it had ended.
    seen: Option<(Time, bool)>,
    open: Vec<OpenIncident>,
}

/// It is recorded at once, in case the exporter is killed, and again when the time after it has passed.
struct OpenIncident {
    onset: Onset,
    is_new: bool,
    date: SystemTime,
    /// The time to record, on the exporter's clock.
    from: Time,
    to: Time,
    /// From the onset to `to`.
    after: Duration,
}

impl Keeper {
    /// `pipeline` keeps its inputs from now on.
    pub fn new(pipeline: Arc<Pipeline>, folder: Arc<Folder>) -> Self {
        pipeline.keep_recent_inputs();
        Self { pipeline, folder, programs: BTreeMap::new() }
    }

    /// Runs until the result is dropped, which completes the incidents that are open.
    pub fn start(mut self) -> std::io::Result<impl Sized> {
        Periodic::start("incidents", move |last| {
            let began = Time::now();
            self.look(last);
            (Time::now().since(began) * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
        })
    }

    /// Works on copies, one program at a time.
    pub fn look(&mut self, is_last: bool) {
        let mut known = std::mem::take(&mut self.programs);
        let (states, history, now) = self.pipeline.with_timeline(|timeline| {
            let state = |(&id, program): (_, &Program)| Some((id, (program.span()?.end, program.ended.is_some())));
            let states: Vec<_> = timeline.programs().iter().filter_map(state).collect();
            let has_news = |(id, state): &(_, _)| known.get(id).is_none_or(|progress| progress.seen != Some(*state));
            let history = if states.iter().any(has_news) { timeline.history().clone() } else { Default::default() };
            (states, history, timeline.history().newest())
        });
        let join = Join::new(&history);
        for (id, state @ (end, has_ended)) in states {
            let mut progress = known.remove(&id).unwrap_or_default();
            let has_news = progress.seen.replace(state) != Some(state);
            if let Some(program) = has_news.then(|| self.pipeline.program(id)).flatten() {
                for onset in onsets(&join, &program, progress.slowdowns_to.max(end - OLDEST_ONSET)) {
                    progress.note(OpenIncident::new(onset, &join, &program));
                }
            }
            progress.open.retain_mut(|open| {
                let is_due = is_last || has_ended || now >= open.to;
                if std::mem::take(&mut open.is_new) || is_due {
                    self.record(id, open);
                }
                // A drift's onset moves as it goes on.
                if is_due && open.onset.trouble == Trouble::Slowdown {
                    progress.slowdowns_to = progress.slowdowns_to.max(end - TOLERANCE);
                }
                !is_due
            });
            self.programs.insert(id, progress);
        }
        // The timeline forgets ended programs sooner than the ring does.
        for (id, progress) in known {
            progress.open.iter().for_each(|open| self.record(id, open));
        }
    }

    fn record(&self, id: ProgramId, open: &OpenIncident) {
        let attempt = || {
            let Some(excerpt) = self.pipeline.excerpt(id) else { return Ok(()) };
            let frame_kernel = self.pipeline.with_timeline(|timeline| timeline.frame_kernel().map(String::from));
            // A faint slowdown may show only against all that came before it.
            for from in [open.from, Time(0)] {
                let recording = excerpt.record(from, Header::new(WallClock::now()), frame_kernel.as_deref())?;
                // The verdict is the file's own, so that `explain` gives the same.
                if let Some(summary) = Summary::of(&replay(&recording.to_bytes("")?)?, open.onset, open.date) {
                    return self.folder.keep(summary, id.0, &recording);
                }
            }
            Ok(())
        };
        if let Err(error) = attempt().context("an incident was not kept") {
            self.folder.fail(&error);
        }
    }
}

impl Progress {
    fn note(&mut self, new: OpenIncident) {
        let Onset { at, trouble } = new.onset;
        if at <= self.slowdowns_to || (trouble == Trouble::Hitch && at <= self.hitches_to) {
            return;
        }
        // What begins just before a recording's end may not show in it.
        let shown_to = at + new.after - TOLERANCE;
        *(if trouble == Trouble::Hitch { &mut self.hitches_to } else { &mut self.slowdowns_to }) = shown_to;
        // A step's first frames pass for a hitch.
        match self.open.iter_mut().find(|open| open.onset.at.max(at).since(open.onset.at.min(at)) < TOLERANCE) {
            Some(open) => *open = OpenIncident { date: open.date, ..new },
            None => self.open.push(new),
        }
    }
}

impl OpenIncident {
    fn new(onset: Onset, join: &Join, program: &Program) -> Self {
        // A program on another machine has a clock of its own.
        let ago = program.span().map(|span| span.end.since(onset.at)).unwrap_or_default();
        let at = if join.history.covers(onset.at) { onset.at } else { join.history.newest() - ago };
        let frame = Frame::mean(program.frames(), |frame| Some(frame.duration())).unwrap_or(0.0);
        let [before, after] = [BEFORE, AFTER].map(|(least, frames)| {
            Duration::try_from_secs_f64(frame * frames).unwrap_or(least).clamp(least, LONGEST_SIDE)
        });
        Self { onset, is_new: true, date: WallClock::now().date_of(at), from: at - before, to: at + after, after }
    }
}

/// As `explain` reads a recording, but without a line in the log.
pub fn replay(recording: &[u8]) -> anyhow::Result<Subject> {
    with_default(NoSubscriber::new(), || Pipeline::replay(recording, None))
}
