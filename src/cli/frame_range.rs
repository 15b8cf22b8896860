//! `--frame-range`, which `run`, `env` and `explain` share.

use accel_protocol::MAX_NAME_BYTES;

use crate::explain::{Note, Subject};
use crate::timeline::{FrameSource, Program};

pub fn prefix(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_NAME_BYTES).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or_else(|| format!("must have 1 to {MAX_NAME_BYTES} bytes"))
}

pub fn note_if_unused(prefix: Option<&str>, subject: &mut Subject) {
    let source = subject.program.as_ref().and_then(Program::frame_source);
    let is_used = matches!(source, Some(FrameSource::Range(_) | FrameSource::Kernel { inferred: false, .. }));
    subject.notes.extend(prefix.filter(|_| !is_used).map(|prefix| Note::FrameRangeNeverSeen(prefix.into())));
}
