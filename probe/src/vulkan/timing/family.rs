//! A queue family's timestamps: made when the first submission is timed, and lent out a pair at a time.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock};

use accel_protocol::LossReason;
use ash::vk;

use super::clock::DeviceClock;
use super::driver::Driver;
use super::queries::{PAIRS, Queries};
use crate::core::lock::Lock;
use crate::core::{budget, outbox};
use crate::vulkan::instance::PhysicalDevice;

/// A pair rests for this many others' turns, by when the program has most likely waited for its submission.
const RESTING: usize = 8;
/// By [`Kind`]. A submission's pair has two command buffers, which take the driver's memory.
const MOST_PAIRS: [u32; 2] = [PAIRS / 4, PAIRS - PAIRS / 4];
/// Against a GPU. For each timestamp lavapipe wakes its rasterizer's threads, so that a pair takes over 100 µs.
const COST_ON_THE_CPU: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Submission,
    Dispatch,
}

#[derive(Clone, Copy)]
pub struct Pair {
    pub index: u32,
    pub kind: Kind,
    /// What it held when it was last read.
    pub values: [u64; 2],
    /// For a submission: what goes before its command buffers, and after them.
    pub buffers: Option<[vk::CommandBuffer; 2]>,
}

#[derive(Default)]
struct Pairs {
    spare: VecDeque<Pair>,
    made: u32,
}

pub struct Family {
    pub driver: Arc<Driver>,
    pub clock: Lock<DeviceClock>,
    index: u32,
    cpu_memory: Option<u32>,
    queries: OnceLock<Option<Queries>>,
    /// The queue that was given the pool's first reset.
    first_queue: Lock<Option<vk::Queue>>,
    pairs: Lock<[Pairs; 2]>,
    /// Held while the probe's command pool is used, and never waited for.
    recording: Mutex<()>,
    has_unfinished: AtomicBool,
}

impl Family {
    /// `None` if it has no timestamps, or cannot reset them.
    pub fn new(
        driver: &Arc<Driver>,
        device: &PhysicalDevice,
        (index, properties): (u32, &vk::QueueFamilyProperties),
    ) -> Option<Arc<Self>> {
        properties.queue_flags.intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE).then_some(())?;
        let clock = Lock::new(DeviceClock::new(properties.timestamp_valid_bits, device.nanoseconds_a_tick.into())?);
        let ((queries, recording, has_unfinished), first_queue) = (Default::default(), Lock::new(None));
        let (driver, cpu_memory, pairs) = (driver.clone(), device.cpu_memory, Lock::new(Default::default()));
        Some(Arc::new(Self {
            driver,
            clock,
            index,
            cpu_memory,
            queries,
            first_queue,
            pairs,
            recording,
            has_unfinished,
        }))
    }

    pub fn queries(&self) -> Option<&Queries> {
        self.queries.get()?.as_ref()
    }

    /// For a dispatch, which may come to run on any of the queues.
    pub unsafe fn pair_for_dispatch(&self) -> Option<Pair> {
        // SAFETY: the program's call keeps the device alive.
        self.queries().filter(|queries| !self.driver.is_lost() && unsafe { queries.are_ready(&self.driver) })?;
        self.take(Kind::Dispatch)
    }

    /// The first one comes with a command buffer that has to run before it.
    pub unsafe fn pair_for_submission(&self, queue: vk::Queue) -> Option<(Pair, Option<vk::CommandBuffer>)> {
        let (driver, _turn) = (&*self.driver, self.recording.try_lock().ok().filter(|_| !self.driver.is_lost())?);
        if self.cpu_memory.is_some() {
            budget::raise_timing_cost(COST_ON_THE_CPU);
        }
        // SAFETY: the program's call keeps the device alive, and it is this thread's turn.
        unsafe {
            let queries = self.queries.get_or_init(|| Queries::new(driver, self.index, self.cpu_memory)).as_ref()?;
            // On another queue, the first reset could come after these timestamps.
            let first = self.first_queue.with(|first| *first);
            first.is_none_or(|first| first == queue || queries.are_ready(driver)).then_some(())?;
            // A pair whose buffers cannot be made is not tried again.
            let mut pair = self.take(Kind::Submission)?;
            if pair.buffers.is_none() {
                let before = queries.buffer(driver, |buffer| queries.write_start(driver, buffer, pair.index))?;
                let after = queries.buffer(driver, |buffer| queries.write_end(driver, buffer, pair.index))?;
                pair.buffers = Some([before, after]);
            }
            if first.is_some() {
                return Some((pair, None));
            }
            let reset = queries.buffer(driver, |buffer| queries.reset_all(driver, buffer))?;
            self.first_queue.with(|first| *first = Some(queue));
            Some((pair, Some(reset)))
        }
    }

    fn take(&self, kind: Kind) -> Option<Pair> {
        let pair = self.pairs.with(|pairs| {
            let Pairs { spare, made } = &mut pairs[kind as usize];
            if spare.len() > RESTING || *made == MOST_PAIRS[kind as usize] {
                return spare.pop_front();
            }
            *made += 1;
            let index = MOST_PAIRS[..kind as usize].iter().sum::<u32>() + *made - 1;
            Some(Pair { index, kind, values: [0; 2], buffers: None })
        });
        outbox::lose(LossReason::TooManyPending, pair.is_none().into());
        pair
    }

    /// No submitted command is left that writes it.
    pub fn give_back(&self, pair: Pair) {
        self.pairs.with(|pairs| pairs[pair.kind as usize].spare.push_back(pair));
    }

    /// The submission that had the first reset was refused.
    pub fn undo_first_reset(&self) {
        self.first_queue.with(|first| *first = None);
    }

    pub fn note_unfinished(&self) {
        self.has_unfinished.store(true, Release);
    }

    /// Should the program destroy a device that is still at work, the probe's objects are left to go with it.
    pub unsafe fn close(&self) {
        self.driver.close();
        if let Some(queries) = self.queries().filter(|_| self.driver.is_lost() || !self.has_unfinished.load(Acquire)) {
            // SAFETY: the device is still alive, and nothing reads the queries any more.
            unsafe { queries.destroy(&self.driver) };
        }
    }
}
