//! What every enqueue has in common.

use opencl_sys::{CL_KERNEL_FUNCTION_NAME, CL_SUCCESS};

use crate::core::host::{self, Wait};
use crate::core::launch::Launch;
use crate::core::operations::{self, Subject};
use crate::core::panic::catch_panic;
use crate::core::pending::{self, Awaited};
use crate::opencl::arguments::Handle;
use crate::opencl::devices;
use crate::opencl::event::RetainedEvent;
use crate::opencl::functions::Slot;
use crate::opencl::queues::{self, QueueState};
use crate::opencl::route::Call;

#[derive(Clone, Copy)]
pub struct Command {
    pub queue: Handle,
    pub action: Action,
    pub blocking: bool,
    /// Where the program wants its event; may be null.
    pub event: *mut Handle,
}

#[derive(Clone, Copy)]
pub enum Action {
    Kernel(Handle),
    /// Of a command buffer, which may be given in place of its queue.
    Replay,
    Other(Subject),
}

/// No kernel's name can hold a bracket.
static REPLAY: Subject = Subject::Fixed("(command buffer)");

/// An enqueue's result: a status, or a mapped pointer that is null on failure.
pub trait Outcome: Copy {
    fn succeeded(self) -> bool;
}

impl Outcome for i32 {
    fn succeeded(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Outcome for *mut std::ffi::c_void {
    fn succeeded(self) -> bool {
        !self.is_null()
    }
}

impl Command {
    /// `work` is asked only after success, when the program's arguments are known to be valid.
    #[inline(always)]
    pub unsafe fn submit<T: Outcome>(
        self,
        call: &Call,
        work: impl FnOnce() -> u64,
        enqueue: impl FnOnce(*mut Handle) -> T,
    ) -> T {
        // SAFETY: the handles are the program's.
        let planned = catch_panic(|| unsafe { self.plan(call) });
        let Some(Some((launch, state))) = planned else { return enqueue(self.event) };
        // Threads may share one event variable, so the probe's copy never comes from the program's.
        let mut event = Handle::NULL;
        let wait = self.blocking.then(host::begin_wait);
        let outcome = enqueue(if launch.weight != 0 { &raw mut event } else { self.event });
        catch_panic(|| {
            let work = outcome.succeeded().then(work);
            if !event.is_null() {
                // SAFETY: the driver has just made the event.
                unsafe { self.share(call, &launch, state, event, work) };
            }
            work.inspect(|work| launch.count(*work));
        });
        if let Some(wait) = wait {
            end_wait(wait, Awaited::Queue(self.queue.key()));
        }
        outcome
    }

    /// `None` for a command that is none of the probe's business.
    #[inline(always)]
    unsafe fn plan(self, call: &Call) -> Option<(Launch, QueueState)> {
        let action = match self.action {
            Action::Kernel(kernel) => kernel.key(),
            Action::Replay => REPLAY.key(),
            Action::Other(subject) => subject.key(),
        };
        call.claim(self.queue.key() ^ action).then_some(())?;
        let known = queues::known(self.queue.key());
        // SAFETY: the queue and the kernel are the program's.
        unsafe {
            let state = || known.or_else(|| queues::adopt(call, self.queue));
            let named = |kernel: Handle| operations::kernel(kernel.key()).or_else(|| name_kernel(call, kernel));
            let (state, subject) = match self.action {
                Action::Kernel(kernel) => (state()?, named(kernel)?),
                Action::Replay => (known?, REPLAY),
                Action::Other(subject) => (state()?, subject),
            };
            let launch = Launch::plan(operations::find_or_add(subject, state.device()?)?, state.is_profiled());
            if launch.weight != 0 {
                // A program that never waits has no other time for it.
                devices::read_thermometers(launch.at);
            }
            Some((launch, state))
        }
    }

    /// Gives the program its event if it asked, and keeps a reference unless the command failed and has no `work`.
    #[cold]
    unsafe fn share(self, call: &Call, launch: &Launch, state: QueueState, event: Handle, work: Option<u64>) {
        // SAFETY: the event comes with one reference, and `self.event` is the place that the program gave for it.
        unsafe {
            let is_ours = self.event.is_null() || (work.is_some() && call.count_reference(Slot::clRetainEvent, event));
            if !self.event.is_null() {
                self.event.write(event);
            }
            if is_ours && let Some(work) = work {
                let event = RetainedEvent::new(event, call.route, state.completion());
                launch.hold(self.queue.key(), state.is_in_order(), work, event);
            } else if is_ours {
                call.count_reference(Slot::clReleaseEvent, event);
            }
        }
    }
}

#[cold]
pub unsafe fn name_kernel(call: &Call, kernel: Handle) -> Option<Subject> {
    // SAFETY: the kernel is the program's, and not null.
    let name = || unsafe { call.text(Slot::clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME) };
    (!kernel.is_null()).then(|| operations::name_kernel(kernel.key(), &name()))?
}

#[inline(always)]
pub fn end_wait(wait: Wait, awaited: Awaited) {
    let now = wait.end();
    pending::collect_after(awaited, now);
    devices::read_thermometers(now);
}
