//! One pair of timestamps, from when it is recorded until it has been read.

use std::cell::Cell;
use std::sync::Arc;

use ash::vk::{self, Handle};

use super::family::{Family, Pair};
use crate::core::operations::Operation;
use crate::core::pending::{self, Event, Progress, Timed};
use crate::os::clock;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Recorded,
    Submitted { at: u64 },
    Read,
}

pub struct Timer {
    family: Arc<Family>,
    pair: Cell<Pair>,
    state: Cell<State>,
    has_first_reset: bool,
    /// Another dispatch may have run beside this one.
    pub is_shared: bool,
}

impl Timer {
    fn new(family: &Arc<Family>, pair: Pair, has_first_reset: bool) -> Box<Self> {
        let (family, pair, state) = (family.clone(), pair.into(), State::Recorded.into());
        Box::new(Self { family, pair, state, has_first_reset, is_shared: false })
    }

    /// With the command buffers to put before the batch's own, and the one to put after them.
    pub unsafe fn of_submission(
        family: &Arc<Family>,
        queue: vk::Queue,
    ) -> Option<(Box<Self>, impl Iterator<Item = vk::CommandBuffer> + use<>, vk::CommandBuffer)> {
        // SAFETY: the queue is the program's.
        let (pair, reset) = unsafe { family.pair_for_submission(queue) }?;
        let [before, after] = pair.buffers?;
        Some((Self::new(family, pair, reset.is_some()), reset.into_iter().chain([before]), after))
    }

    /// Records the first timestamp. The program is about to record a dispatch.
    pub unsafe fn start(family: &Arc<Family>, buffer: vk::CommandBuffer) -> Option<Box<Self>> {
        // SAFETY: a dispatch is recorded outside any render pass.
        unsafe {
            let pair = family.pair_for_dispatch()?;
            family.queries()?.write_start(&family.driver, buffer, pair.index);
            Some(Self::new(family, pair, false))
        }
    }

    pub unsafe fn stop(&self, buffer: vk::CommandBuffer) {
        if let Some(queries) = self.family.queries() {
            // SAFETY: as above.
            unsafe { queries.write_end(&self.family.driver, buffer, self.pair.get().index) };
        }
    }

    /// The driver has accepted its submission, which began `at`.
    pub fn hold(self: Box<Self>, queue: vk::Queue, at: u64, (operation, weight, work): (&'static Operation, u32, u64)) {
        self.state.set(State::Submitted { at });
        pending::hold(queue.as_raw(), true, Timed { event: self, operation, enqueued_at: at, weight, work });
    }

    fn read(&self, submitted_at: u64) -> Option<Progress> {
        let (Family { driver, clock, .. }, pair) = (&*self.family, self.pair.get());
        // SAFETY: within `read`, the device is alive.
        let values = match driver.read(|| Some(unsafe { self.family.queries()?.read(driver, pair.index) }))? {
            Ok(values) if values[0] != pair.values[0] && values[1] != pair.values[1] => values,
            Ok(_) | Err(vk::Result::NOT_READY) => return Some(Progress::UnderWay),
            Err(error) => {
                (error == vk::Result::ERROR_DEVICE_LOST).then(|| driver.note_lost());
                return None;
            }
        };
        self.pair.set(Pair { values, ..pair });
        self.state.set(State::Read);
        if self.is_shared {
            return Some(Progress::Discarded);
        }
        let now = clock::monotonic();
        clock.with(|clock| Some(Progress::Done(clock.timestamps(values, submitted_at, now))))
    }
}

impl Event for Timer {
    fn key(&self) -> u64 {
        0
    }

    fn progress(&self, _: bool, _: u64) -> Progress {
        let State::Submitted { at } = self.state.get() else { return Progress::Failed };
        self.read(at).unwrap_or(Progress::Failed)
    }

    fn release(self: Box<Self>) {
        if self.has_first_reset && self.state.get() == State::Recorded {
            self.family.undo_first_reset();
        }
        match self.state.get() {
            State::Submitted { .. } => self.family.note_unfinished(),
            State::Recorded | State::Read => self.family.give_back(self.pair.get()),
        }
    }
}
