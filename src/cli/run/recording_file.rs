//! Writes a run's recording as it grows.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;

use crate::cli::output_files::{PATIENCE_WITH_A_PIPE, cannot_write, create};
use crate::periodic::Periodic;
use crate::pipeline::Pipeline;

/// A crash loses this much of a recording at most.
const PERIOD: Duration = Duration::from_millis(500);

/// Gives the function that writes the rest, and says whether all was written.
pub fn start(pipeline: Arc<Pipeline>, path: PathBuf) -> io::Result<impl FnOnce() -> anyhow::Result<()>> {
    let (failures, failure) = mpsc::channel();
    let report = move |error: io::Error| drop(failures.send(error));
    let (target, mut opened) = (path.clone(), None);
    let writer = Periodic::start("recorder", move |last| {
        if opened.is_none() {
            match create(&target, if last { PATIENCE_WITH_A_PIPE } else { Duration::ZERO }) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !last => return PERIOD,
                file => opened = Some(file.map_err(&report).ok()),
            }
        }
        let file = opened.get_or_insert(None);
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
