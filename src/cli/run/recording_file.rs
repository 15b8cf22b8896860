//! Writes a run's recording as it grows.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;

use crate::cli::outputs::cannot_write;
use crate::periodic::Periodic;
use crate::pipeline::Pipeline;

/// A crash loses this much of a recording at most.
const PERIOD: Duration = Duration::from_millis(500);

/// Gives the function that writes the rest, and says whether all was written.
pub fn start(pipeline: Arc<Pipeline>, path: PathBuf) -> io::Result<impl FnOnce() -> anyhow::Result<()>> {
    let (failures, failure) = mpsc::channel();
    let report = move |error: io::Error| drop(failures.send(error));
    let (target, mut file) = (path.clone(), None);
    let writer = Periodic::start("recorder", move |_| {
        // Opened on this thread, since a pipe blocks until it has a reader.
        let file = file.get_or_insert_with(|| File::create(&target).map_err(&report).ok());
        for chunk in pipeline.take_recording() {
            // A full disk ends the recording, not the run.
            file.take_if(|file| chunk.write_to(file).map_err(&report).is_err());
        }
        PERIOD
    })?;
    Ok(move || {
        drop(writer);
        failure.try_recv().map_or(Ok(()), Err).with_context(|| cannot_write(&path))
    })
}
