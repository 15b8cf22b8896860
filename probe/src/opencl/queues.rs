//! The program's queues: their devices, and whether the probe turned profiling on behind its back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::{
    CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
};

use super::arguments::Handle;
use super::describe::Completion;
use super::devices;
use super::functions::Slot;
use super::queue_properties::{FORCE_PROFILING, PropertyList, is_left_alone};
use super::route::Call;
use crate::core::key_cache::KeyCache;
use crate::core::lifecycle;
use crate::core::lock::Lock;

/// Events outlive their queue, and must still hide its profile.
const RELEASED_QUEUES_KEPT: usize = 1024;

/// What a launch needs to know of its queue: a device's id, below flags.
#[derive(Clone, Copy)]
pub struct QueueState(u16);

impl QueueState {
    const PROFILED: u16 = 1 << 8;
    const HIDDEN: u16 = 1 << 9;
    const OUT_OF_ORDER: u16 = 1 << 10;
    const IGNORED: u16 = 1 << 11;
    const STATUS_ALWAYS: u16 = 1 << 12;
    const END_TIME: u16 = 1 << 13;

    fn has(self, flag: u16) -> bool {
        self.0 & flag != 0
    }

    fn with(self, flag: u16, on: bool) -> Self {
        Self(if on { self.0 | flag } else { self.0 & !flag })
    }

    /// `None` for a queue that the probe leaves alone.
    pub fn device(self) -> Option<u8> {
        (!self.has(Self::IGNORED)).then_some(self.0 as u8)
    }

    pub fn is_profiled(self) -> bool {
        self.has(Self::PROFILED)
    }

    pub fn completion(self) -> Completion {
        match self.0 & (Self::STATUS_ALWAYS | Self::END_TIME) {
            Self::STATUS_ALWAYS => Completion::StatusAlways,
            Self::END_TIME => Completion::EndTime,
            _ => Completion::Status,
        }
    }

    pub fn is_in_order(self) -> bool {
        !self.has(Self::OUT_OF_ORDER)
    }
}

struct Queue {
    state: QueueState,
    /// What the program asked for, if the driver was given something else.
    asked: Option<PropertyList>,
    /// The program's own. The driver's count includes events.
    references: u32,
}

struct Queues {
    known: BTreeMap<u64, Queue>,
    released: VecDeque<u64>,
}

static QUEUES: Lock<Queues> = Lock::new(Queues { known: BTreeMap::new(), released: VecDeque::new() });
static STATES: KeyCache<256> = KeyCache::new();
static ANY_HIDDEN: AtomicBool = AtomicBool::new(false);

impl Queues {
    fn insert(&mut self, key: u64, state: QueueState, asked: Option<PropertyList>, references: u32) {
        publish(key, state);
        self.known.insert(key, Queue { state, asked, references });
    }

    fn retire(&mut self, key: u64) {
        self.released.retain(|earlier| *earlier != key);
        self.released.push_back(key);
        if self.released.len() > RELEASED_QUEUES_KEPT
            && let Some(oldest) = self.released.pop_front()
            && self.known.get(&oldest).is_some_and(|queue| queue.references == 0)
        {
            self.known.remove(&oldest);
        }
    }
}

fn publish(key: u64, state: QueueState) {
    ANY_HIDDEN.fetch_or(state.has(QueueState::HIDDEN), Relaxed);
    STATES.insert(key, state.0);
}

#[cold]
fn with_queue<T>(key: u64, work: impl FnOnce(&mut Queue) -> T) -> Option<T> {
    QUEUES.with(|queues| queues.known.get_mut(&key).map(work))
}

/// `flags` are the program's; `asked` is its list if profiling was forced.
pub unsafe fn created(call: &Call, key: u64, device: Handle, flags: u64, asked: Option<PropertyList>) -> QueueState {
    // SAFETY: the driver has made a queue on this device.
    let device = unsafe { devices::identify(call, device) }.filter(|_| !is_left_alone(flags));
    let completes_by = |way| device.is_some_and(|device| device.completion == way);
    let state = QueueState(device.map_or(QueueState::IGNORED, |device| device.id.into()))
        .with(QueueState::PROFILED, asked.is_some() || flags & CL_QUEUE_PROFILING_ENABLE != 0)
        .with(QueueState::HIDDEN, asked.is_some())
        .with(QueueState::STATUS_ALWAYS, completes_by(Completion::StatusAlways))
        .with(QueueState::END_TIME, completes_by(Completion::EndTime))
        .with(QueueState::OUT_OF_ORDER, flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0);
    QUEUES.with(|queues| queues.insert(key, state, asked, 1));
    lifecycle::start();
    state
}

/// Lets a command buffer stand for the queue that it replays on.
pub fn alias(buffer: u64, state: QueueState) {
    QUEUES.with(|queues| {
        queues.insert(buffer, state, None, 0);
        queues.retire(buffer);
    });
}

#[inline(always)]
pub fn known(key: u64) -> Option<QueueState> {
    let recall = |queue: &mut Queue| {
        publish(key, queue.state);
        queue.state
    };
    STATES.get(key).map(QueueState).or_else(|| with_queue(key, recall))
}

/// For a queue that is not [`known`], because a vendor's own function made it.
#[cold]
pub unsafe fn adopt(call: &Call, queue: Handle) -> Option<QueueState> {
    if queue.is_null() {
        return None;
    }
    // SAFETY: the queue is the program's, and keeps its device alive.
    unsafe {
        let device = call.info(Slot::clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)?;
        let flags = call.info(Slot::clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES)?;
        Some(created(call, queue.key(), device, flags, None))
    }
}

pub fn any_hidden() -> bool {
    ANY_HIDDEN.load(Relaxed)
}

pub fn hides_profiling(key: u64) -> bool {
    known(key).is_some_and(|state| state.has(QueueState::HIDDEN))
}

/// Whether profiling may stay on when the program turns it off.
pub fn can_hide_profiling(key: u64) -> bool {
    *FORCE_PROFILING && known(key).is_some_and(QueueState::is_profiled)
}

pub fn list_as_asked(key: u64) -> Option<PropertyList> {
    with_queue(key, |queue| queue.asked.clone())?
}

/// The program has turned `flags` on or off.
pub fn changed(key: u64, flags: u64, on: bool, still_profiled: bool) {
    with_queue(key, |Queue { state, .. }| {
        if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
            *state = state.with(QueueState::PROFILED, on || still_profiled).with(QueueState::HIDDEN, still_profiled);
        }
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            *state = state.with(QueueState::OUT_OF_ORDER, on);
        }
        publish(key, *state);
    });
}

pub fn retained(key: u64) {
    with_queue(key, |queue| queue.references = queue.references.saturating_add(1));
}

/// Whether that was the program's last reference.
pub fn released(key: u64) -> bool {
    QUEUES.with(|queues| {
        let Some(queue) = queues.known.get_mut(&key) else { return false };
        queue.references = queue.references.saturating_sub(1);
        let last = queue.references == 0;
        if last {
            queues.retire(key);
        }
        last
    })
}
