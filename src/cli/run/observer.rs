//! Feeds one run's inputs to its timeline and, in the same order, to its recording.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;

use crate::cli::outputs::cannot_write;
use crate::model::{EventSink, Sample, Time};
use crate::recording::{Chunk, Recorder};
use crate::timeline::Timeline;

/// A crash loses this much of a recording at most.
const TICK: Duration = Duration::from_millis(500);

pub struct Observer {
    state: Arc<Mutex<State>>,
    path: Option<PathBuf>,
    /// Dropping the sender makes the thread write the rest and end.
    ticker: Option<(mpsc::Sender<()>, JoinHandle<std::io::Result<()>>)>,
}

struct State {
    timeline: Timeline,
    recorder: Option<Recorder>,
    finished: bool,
}

impl State {
    fn add_sample(&mut self, sample: &Sample) {
        if !self.finished {
            self.timeline.add_sample(sample);
            self.recorder.iter_mut().for_each(|recorder| recorder.add_sample(sample));
        }
    }

    fn tick(&mut self, last: bool) -> Vec<Chunk> {
        self.timeline.device_sample(Time::now()).inspect(|sample| self.add_sample(sample));
        self.finished = last;
        let chunks = if last {
            self.recorder.take().map(Recorder::finish)
        } else {
            self.recorder.as_mut().map(Recorder::take_chunks)
        };
        chunks.unwrap_or_default()
    }
}

impl Observer {
    pub fn new(frame_kernel: Option<String>, recording: Option<&Path>) -> Self {
        let path = recording.map(Path::to_owned);
        let recorder = path.is_some().then(|| Recorder::new(frame_kernel.as_deref()));
        let state =
            Arc::new(Mutex::new(State { timeline: Timeline::whole_run(frame_kernel), recorder, finished: false }));
        Self { state, path, ticker: None }
    }

    /// Call it once the program runs: until then an earlier recording is left as it is.
    pub fn begin(&mut self) -> std::io::Result<()> {
        let (stop, stopped) = mpsc::channel();
        let (state, path) = (self.state.clone(), self.path.clone());
        let thread = std::thread::Builder::new().name("recorder".into()).spawn(move || {
            let mut file = path.as_ref().map(File::create).transpose();
            loop {
                let last = stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
                let chunks = state.lock().tick(last);
                // A full disk ends the recording, not the run.
                if let Ok(Some(open)) = &mut file
                    && let Err(error) = chunks.iter().try_for_each(|chunk| chunk.write_to(open))
                {
                    file = Err(error);
                }
                if last {
                    return file.map(drop);
                }
            }
        })?;
        self.ticker = Some((stop, thread));
        Ok(())
    }

    pub fn sample_sink(&self) -> impl Fn(&Sample) + Send + Sync + use<> {
        let state = self.state.clone();
        move |sample| state.lock().add_sample(sample)
    }

    pub fn event_sink(&self) -> EventSink {
        let state = self.state.clone();
        Arc::new(move |program, events| {
            let mut state = state.lock();
            if !state.finished {
                state.timeline.add_events(program, events);
                state.recorder.iter_mut().for_each(|recorder| recorder.add_events(program, events));
            }
        })
    }

    /// The timeline, and whether all of the recording was written.
    pub fn finish(self) -> (Timeline, anyhow::Result<()>) {
        let thread = self.ticker.map(|(_, thread)| thread);
        let written =
            thread.and_then(|thread| thread.join().ok()).unwrap_or(Err(std::io::ErrorKind::Interrupted.into()));
        let written = self.path.map_or(Ok(()), |path| written.with_context(|| cannot_write(&path)));
        (std::mem::replace(&mut self.state.lock().timeline, Timeline::whole_run(None)), written)
    }
}
