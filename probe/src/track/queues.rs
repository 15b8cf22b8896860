//! The program's queues: their devices, and whether the probe turned profiling on behind its back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::{
    CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
};

use super::devices::{self, Device};
use super::handle_cache::HandleCache;
use super::queue_properties::{PropertyList, is_left_alone};
use crate::opencl::functions::Slot;
use crate::opencl::{Handle, Visit};
use crate::{lock, report, settings};

/// Events outlive their queue, and must still hide its profile.
const RELEASED_QUEUES_KEPT: usize = 1024;

/// What a launch needs to know of its queue: a device's id, below flags.
#[derive(Clone, Copy)]
pub struct Traits(u16);

impl Traits {
    const PROFILED: u16 = 1 << 8;
    const HIDDEN: u16 = 1 << 9;
    const OUT_OF_ORDER: u16 = 1 << 10;
    const IGNORED: u16 = 1 << 11;
    const PAUSABLE: u16 = 1 << 12;
    const PAUSED_ONCE: u16 = 1 << 13;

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

    pub fn is_pausable(self) -> bool {
        self.has(Self::PAUSABLE) && self.has(Self::HIDDEN)
    }

    pub fn has_been_paused(self) -> bool {
        self.has(Self::PAUSED_ONCE)
    }

    pub fn is_in_order(self) -> bool {
        !self.has(Self::OUT_OF_ORDER)
    }
}

struct Queue {
    traits: Traits,
    /// What the program asked for, if the driver was given something else.
    asked: Option<PropertyList>,
    /// The program's own. The driver's count includes events.
    references: u32,
    /// The thread that first paused its profiling.
    paused_by: Option<usize>,
}

pub(super) struct Queues {
    known: BTreeMap<Handle, Queue>,
    released: VecDeque<Handle>,
}

pub(super) static QUEUES: Mutex<Queues> = Mutex::new(Queues { known: BTreeMap::new(), released: VecDeque::new() });
static TRAITS: HandleCache<256> = HandleCache::new();
static ANY_HIDDEN: AtomicBool = AtomicBool::new(false);

impl Queues {
    fn insert(&mut self, handle: Handle, queue: Queue) {
        publish(handle, queue.traits);
        self.known.insert(handle, queue);
    }

    fn retire(&mut self, handle: Handle) {
        self.released.retain(|earlier| *earlier != handle);
        self.released.push_back(handle);
        if self.released.len() > RELEASED_QUEUES_KEPT
            && let Some(oldest) = self.released.pop_front()
            && self.known.get(&oldest).is_some_and(|queue| queue.references == 0)
        {
            self.known.remove(&oldest);
        }
    }
}

fn publish(handle: Handle, traits: Traits) {
    ANY_HIDDEN.fetch_or(traits.has(Traits::HIDDEN), Relaxed);
    TRAITS.insert(handle.key(), traits.0);
}

/// `flags` are the program's; `asked` is its list if profiling was forced.
pub fn created(visit: &Visit, handle: Handle, device: Handle, flags: u64, asked: Option<PropertyList>) -> Traits {
    let device = devices::identify(visit, device).filter(|_| !is_left_alone(flags));
    let traits = Traits(device.map_or(Traits::IGNORED, |device| device.id.into()))
        .with(Traits::PROFILED, asked.is_some() || flags & CL_QUEUE_PROFILING_ENABLE != 0)
        .with(Traits::HIDDEN, asked.is_some())
        .with(Traits::PAUSABLE, device.is_some_and(Device::can_pause_profiling))
        .with(Traits::OUT_OF_ORDER, flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0);
    lock(&QUEUES).insert(handle, Queue { traits, asked, references: 1, paused_by: None });
    report::start();
    traits
}

/// Lets a command buffer stand for the queue that it replays on.
pub fn recording_on(visit: &Visit, queue: Handle, buffer: Handle) {
    if let Some(traits) = traits(visit, queue) {
        let mut queues = lock(&QUEUES);
        queues.insert(buffer, Queue { traits, asked: None, references: 0, paused_by: None });
        queues.retire(buffer);
    }
}

#[inline(always)]
pub fn cached_traits(handle: Handle) -> Option<Traits> {
    TRAITS.get(handle.key()).map(Traits)
}

pub fn known_traits(handle: Handle) -> Option<Traits> {
    cached_traits(handle).or_else(|| recall(handle))
}

#[cold]
fn recall(handle: Handle) -> Option<Traits> {
    lock(&QUEUES).known.get(&handle).map(|queue| queue.traits).inspect(|traits| publish(handle, *traits))
}

pub fn traits(visit: &Visit, queue: Handle) -> Option<Traits> {
    known_traits(queue).or_else(|| adopt(visit, queue))
}

/// For a queue that a vendor's own function made.
#[cold]
fn adopt(visit: &Visit, queue: Handle) -> Option<Traits> {
    if queue.is_null() {
        return None;
    }
    let device = visit.info(Slot::clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)?;
    Some(created(visit, queue, device, visit.info(Slot::clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES)?, None))
}

pub fn any_hidden() -> bool {
    ANY_HIDDEN.load(Relaxed)
}

pub fn hides_profiling(queue: Handle) -> bool {
    !queue.is_null() && known_traits(queue).is_some_and(|traits| traits.has(Traits::HIDDEN))
}

/// Whether profiling may stay on when the program turns it off.
pub fn can_hide_profiling(queue: Handle) -> bool {
    settings::get().force_profiling && known_traits(queue).is_some_and(Traits::is_profiled)
}

pub fn list_as_asked(queue: Handle) -> Option<PropertyList> {
    lock(&QUEUES).known.get(&queue)?.asked.clone()
}

/// The program has turned `flags` on or off.
pub fn changed(handle: Handle, flags: u64, on: bool, still_profiled: bool) {
    if let Some(Queue { traits, .. }) = lock(&QUEUES).known.get_mut(&handle) {
        if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
            *traits = traits.with(Traits::PROFILED, on || still_profiled).with(Traits::HIDDEN, still_profiled);
        }
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            *traits = traits.with(Traits::OUT_OF_ORDER, on);
        }
        publish(handle, *traits);
    }
}

/// Whether `thread` may switch the queue's profiling off. After a second thread has asked, none may.
pub fn claim_pause(handle: Handle, thread: usize) -> bool {
    let mut queues = lock(&QUEUES);
    let Some(Queue { traits, paused_by, .. }) = queues.known.get_mut(&handle) else { return false };
    let is_allowed = traits.is_pausable() && *paused_by.get_or_insert(thread) == thread;
    let next = if is_allowed { traits.with(Traits::PAUSED_ONCE, true) } else { traits.with(Traits::PAUSABLE, false) };
    if next.0 != std::mem::replace(traits, next).0 {
        publish(handle, next);
    }
    is_allowed
}

pub fn retained(handle: Handle) {
    if let Some(queue) = lock(&QUEUES).known.get_mut(&handle) {
        queue.references = queue.references.saturating_add(1);
    }
}

/// Whether that was the program's last reference.
pub fn released(handle: Handle) -> bool {
    let mut queues = lock(&QUEUES);
    let Some(queue) = queues.known.get_mut(&handle) else { return false };
    queue.references = queue.references.saturating_sub(1);
    let last = queue.references == 0;
    if last {
        queues.retire(handle);
    }
    last
}
