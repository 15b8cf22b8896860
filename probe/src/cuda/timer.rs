//! Times a command with an event on each side of it, on its own stream.

use std::cell::Cell;
use std::sync::Arc;

use super::conditions::Condition::Capturing;
use super::contexts::{self, Context};
use super::device_clock::Reading;
use super::driver::{self, Handle, NOT_READY, SUCCESS, ask};
use super::handles::Stream;
use super::{backlog, capture};
use crate::core::launch::Launch;
use crate::core::pending::{Event, Progress};
use crate::os::clock::{self, MICROSECOND, MILLISECOND, SECOND};

/// Elapsed times are `f32`, which loses the microsecond after some seconds.
const ANCHOR_LIFE: u64 = SECOND;
/// A launch that took longer was loading its kernel, or was held up.
const USUAL_CALL: u64 = 20 * MICROSECOND;

pub struct Timer {
    context: Arc<Context>,
    stream: Stream,
    /// The first may be traded for the context's anchor.
    events: [Cell<Option<Handle>>; 2],
    reading: Cell<Reading>,
}

impl Timer {
    /// Records the first event. The program is about to give the stream a command.
    #[cold]
    pub unsafe fn start(stream: Stream, weight: u32) -> Option<Box<Self>> {
        // SAFETY: the stream is the program's, and keeps its context alive.
        driver::relaxed(|| unsafe {
            let context = contexts::find_or_add(stream.context().filter(|_| !capture::is_capturing(stream))?)?;
            let (queue, events) = (stream.queue(context.handle), [(); 2].map(|()| Cell::new(context.take_event())));
            let timer = Box::new(Self { context, stream, events, reading: Cell::default() });
            if timer.events[1].get().is_none() || !timer.record(0) {
                timer.release();
                return None;
            }
            let now = clock::monotonic();
            timer.reading.set(Reading { recorded_at: now, submitted_at: now, queue, weight, ..Reading::default() });
            Some(timer)
        })
    }

    /// Records the second, if the driver took the command and so it has `work`. Only a kernel is known to begin
    /// after its call: a graph or a copy is under way before that returns.
    #[cold]
    pub unsafe fn stop(self: Box<Self>, launch: &Launch, is_kernel: bool, work: Option<u64>) {
        let (mut reading, now) = (self.reading.get(), clock::monotonic());
        // SAFETY: the program's call, which keeps the stream alive, has not returned.
        let Some(work) = work.filter(|_| unsafe { self.record(1) }) else { return self.release() };
        // SAFETY: so the events are alive too.
        let has_fired = |event| driver::relaxed(|| unsafe { driver::query_event(event) }) == SUCCESS;
        let was_awaited = || now < reading.recorded_at + USUAL_CALL || self.events[0].get().is_some_and(has_fired);
        if is_kernel && !*backlog::IS_SYNCHRONOUS && was_awaited() {
            reading.submitted_at = now;
        }
        self.reading.set(Reading { under_way_at: now, ..reading });
        launch.hold(reading.queue, true, work, self);
    }

    unsafe fn record(&self, index: usize) -> bool {
        // SAFETY: the caller vouches for the stream, and the event is of its context.
        self.events[index].get().is_some_and(|event| unsafe { driver::record(event, self.stream.0) } == SUCCESS)
    }

    /// Only within [`Context::read`].
    unsafe fn read(&self) -> Option<Progress> {
        let (first, second, reading) = (self.events[0].get()?, self.events[1].get()?, self.reading.get());
        let asked_at = clock::monotonic();
        // SAFETY: the context is alive, and the events are this one's.
        match unsafe { driver::query_event(second) } {
            SUCCESS => {}
            NOT_READY => {
                self.reading.set(Reading { under_way_at: asked_at, ..reading });
                return Some(Progress::UnderWay);
            }
            _ => return None,
        }
        // SAFETY: as above.
        let (length, first_event) = unsafe { (u64::try_from(between(first, second)?).ok()?, self.place(first)) };
        let reading = Reading {
            first_event,
            second_event: first_event.checked_add(length)?,
            done_at: clock::monotonic(),
            ..reading
        };
        let times = self.context.times.with(|times| Some(times.clock.timestamps(reading)))?;
        backlog::note_wait(times.start.saturating_sub(times.queued));
        Some(Progress::Done(times))
    }

    /// When the `first` event fired, on a clock that begins as the host's and goes on from anchor to anchor.
    unsafe fn place(&self, first: Handle) -> u64 {
        let (anchor, guess) = self
            .context
            .times
            .with(|times| (times.anchor.take(), times.clock.on_device(self.reading.get().recorded_at)));
        // SAFETY: the anchor is this thread's until it is put back.
        let placed = anchor.and_then(|(event, at)| at.checked_add_signed(unsafe { between(event, first) }?));
        let at = placed.unwrap_or(guess);
        let kept = anchor.filter(|anchor| placed.is_some() && at < anchor.1 + ANCHOR_LIFE).unwrap_or_else(|| {
            self.events[0].set(anchor.map(|(event, _)| event));
            (first, at)
        });
        if let Some((rival, _)) = self.context.times.with(|times| times.anchor.replace(kept)) {
            // SAFETY: another thread found no anchor meanwhile, and left its own.
            unsafe { self.context.give_back(rival) };
        }
        at
    }
}

/// In nanoseconds. Both events are alive, and have fired.
unsafe fn between(from: Handle, to: Handle) -> Option<i64> {
    // SAFETY: the caller vouches for them.
    let milliseconds = ask(|elapsed| unsafe { driver::elapsed(elapsed, from, to) }).filter(|time| time.is_finite())?;
    Some((f64::from(milliseconds) * MILLISECOND as f64).round() as i64)
}

impl Event for Timer {
    fn key(&self) -> u64 {
        self.reading.get().queue
    }

    fn progress(&self, _: bool, _: u64) -> Progress {
        // SAFETY: it is within `read`.
        let read = || self.context.read(|| unsafe { self.read() }.unwrap_or(Progress::Failed));
        let otherwise = || if self.context.is_gone() { Progress::Failed } else { Progress::UnderWay };
        (!Capturing.holds()).then(read).flatten().unwrap_or_else(otherwise)
    }

    fn release(self: Box<Self>) {
        // SAFETY: they are this one's, and are not used again.
        self.events.iter().filter_map(Cell::take).for_each(|event| unsafe { self.context.give_back(event) });
    }
}
