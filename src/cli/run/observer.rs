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
use crate::hardware::Sample;
use crate::recording::{Chunk, Recorder};
use crate::timeline::Timeline;
use crate::units::Time;
use crate::workload::EventSink;

/// A crash loses this much of a recording at most.
const TICK: Duration = Duration::from_millis(500);

pub struct Observer {
    state: Arc<Mutex<State>>,
    stop: mpsc::Sender<()>,
    thread: JoinHandle<anyhow::Result<()>>,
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
    pub fn start(frame_kernel: Option<String>, recording: Option<&Path>) -> anyhow::Result<Self> {
        let create = |path: &Path| {
            File::create(path).map(|file| (file, PathBuf::from(path))).with_context(|| cannot_write(path))
        };
        let mut file = recording.map(create).transpose()?;
        let recorder = file.is_some().then(|| Recorder::new(frame_kernel.as_deref()));
        let state =
            Arc::new(Mutex::new(State { timeline: Timeline::whole_run(frame_kernel), recorder, finished: false }));
        let (stop, stopped) = mpsc::channel();
        let shared = state.clone();
        let thread = std::thread::Builder::new().name("recorder".into()).spawn(move || {
            let mut written = Ok(());
            loop {
                let last = stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
                let chunks = shared.lock().tick(last);
                // A full disk ends the recording, not the run.
                if let (Some((file, path)), Ok(())) = (&mut file, &written) {
                    written =
                        chunks.iter().try_for_each(|chunk| chunk.write_to(file)).with_context(|| cannot_write(path));
                }
                if last {
                    return written;
                }
            }
        })?;
        Ok(Self { state, stop, thread })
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
        drop(self.stop);
        let written = self.thread.join().unwrap_or_else(|_| Err(anyhow::anyhow!("the recording stopped early")));
        (std::mem::replace(&mut self.state.lock().timeline, Timeline::whole_run(None)), written)
    }
}
