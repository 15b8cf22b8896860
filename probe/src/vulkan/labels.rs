//! Debug labels, of which the user may name one as the frame. One in a command buffer begins when that is submitted.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::MAX_NAME_BYTES;
use ash::vk;

use crate::core::lock::Lock;
use crate::core::ranges::{self, Stack};

const MOST_UNENDED: usize = 64;

#[derive(Clone)]
pub enum Label {
    Begin(String),
    End,
}

/// A queue's own labels and those of its command buffers nest apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Queue,
    Buffers,
}

static STACKS: Lock<BTreeMap<(vk::Queue, Place), Stack>> = Lock::new(BTreeMap::new());
/// The ranges whose ends have been submitted. They last until the program's next wait is over.
static UNENDED: Lock<Vec<u64>> = Lock::new(Vec::new());
static ANY_UNENDED: AtomicBool = AtomicBool::new(false);

impl Label {
    /// `None` if nobody listens.
    pub unsafe fn begin(info: *const vk::DebugUtilsLabelEXT) -> Option<Self> {
        ranges::are_wanted().then(|| {
            // SAFETY: the label is the program's.
            let name = unsafe { info.as_ref().and_then(|info| info.label_name_as_c_str()) };
            let name = name.map(CStr::to_string_lossy).unwrap_or_default();
            Self::Begin(name[..name.floor_char_boundary(MAX_NAME_BYTES)].into())
        })
    }

    pub fn end() -> Option<Self> {
        ranges::are_wanted().then_some(Self::End)
    }

    pub fn apply(self, queue: vk::Queue, place: Place) {
        // Taken out meanwhile, since a range may start the probe. Only one thread at a time has the queue.
        let mut stack = STACKS.with(|stacks| stacks.remove(&(queue, place))).unwrap_or_default();
        match self {
            Self::Begin(name) => _ = stack.push(|| name),
            Self::End if place == Place::Queue => stack.pop().into_iter().for_each(ranges::end),
            Self::End => stack.pop().into_iter().for_each(end_after_wait),
        }
        if stack.depth() > 0 {
            STACKS.with(|stacks| stacks.insert((queue, place), stack));
        }
    }
}

fn end_after_wait(range: u64) {
    if range != ranges::UNREPORTED {
        let is_kept = UNENDED.with(|unended| (unended.len() < MOST_UNENDED).then(|| unended.push(range)).is_some());
        if is_kept { ANY_UNENDED.store(true, Relaxed) } else { ranges::end(range) }
    }
}

#[inline(always)]
pub fn note_wait() {
    if ANY_UNENDED.load(Relaxed) {
        ANY_UNENDED.store(false, Relaxed);
        UNENDED.with(std::mem::take).into_iter().for_each(ranges::end);
    }
}

pub fn forget(queues: &[vk::Queue]) {
    STACKS.with(|stacks| stacks.retain(|(queue, _), _| !queues.contains(queue)));
}
