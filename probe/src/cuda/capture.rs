//! Stream capture. A captured command runs nothing, and an event of the probe's must never end up in a graph.

use super::conditions::Condition::{Capturing, UnseenCaptures};
use super::driver::{self, Handle, NOT_SUPPORTED, SUCCESS};
use super::handles::Stream;
use crate::core::lock::Lock;

/// The streams on which captures began, each as its queue and its context.
static ORIGINS: Lock<Vec<(u64, Handle)>> = Lock::new(Vec::new());

pub fn note_unhooked<'a>(mut functions: impl Iterator<Item = &'a str>) {
    UnseenCaptures.set(functions.any(|name| name.contains("Begin") && name.contains("apture")));
}

/// Asks the driver only if it may be so. Waiting for an event draws other streams into a capture.
pub unsafe fn holds(stream: Stream) -> bool {
    // SAFETY: the stream is the program's.
    (Capturing.holds() || UnseenCaptures.holds()) && unsafe { is_capturing(stream) }
}

/// A stream that cannot be asked takes no command either.
pub unsafe fn is_capturing(stream: Stream) -> bool {
    let mut status = 0;
    // SAFETY: the stream is the program's, and `status` is valid for writing.
    let result = unsafe { driver::capture_status(stream.0, &raw mut status) };
    status != 0 || ![SUCCESS, NOT_SUPPORTED].contains(&result)
}

fn change(work: impl FnOnce(&mut Vec<(u64, Handle)>)) {
    ORIGINS.with(|origins| {
        work(origins);
        Capturing.set(!origins.is_empty());
    });
}

/// The program has begun a capture on the stream, or ended it, or is about to destroy the stream.
pub unsafe fn note(stream: Stream, is_origin: bool) {
    // SAFETY: the stream is the program's.
    let Some(context) = (unsafe { stream.context() }) else { return };
    let queue = stream.queue(context);
    change(|origins| {
        origins.retain(|origin| origin.0 != queue);
        origins.extend(is_origin.then_some((queue, context)));
    });
}

pub fn forget(context: Handle) {
    change(|origins| origins.retain(|origin| origin.1 != context));
}
