//! Queues: turning profiling on, and keeping that from the program.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY, CL_QUEUE_REFERENCE_COUNT, CL_SUCCESS,
};

use super::define::hooks;
use crate::core::panic::catch_panic;
use crate::core::pending;
use crate::opencl::arguments::{Handle, Opaque, accepted, amend, answer};
use crate::opencl::queue_properties::{PropertyList, should_force};
use crate::opencl::queues;
use crate::opencl::route::Call;

/// Tries `forced` first, and falls back on the program's own request.
unsafe fn create(
    call: &Call,
    device: Handle,
    asked: PropertyList,
    flags: u64,
    forced: impl FnOnce() -> Handle,
    as_asked: impl FnOnce() -> Handle,
) -> Handle {
    let profiled = if should_force(flags) { forced() } else { Handle::NULL };
    let (queue, hidden) = if profiled.is_null() { (as_asked(), None) } else { (profiled, Some(asked)) };
    if !queue.is_null() {
        // SAFETY: the driver has accepted the device.
        catch_panic(|| unsafe { queues::created(call, queue.key(), device, flags, hidden) });
    }
    queue
}

unsafe fn create_from(call: &Call, device: Handle, list: *const u64, next: impl Fn(*const u64) -> Handle) -> Handle {
    // SAFETY: a list is null, or pairs that end with a zero key; nothing past that key is read.
    let asked = PropertyList::read((!list.is_null()).then_some(|index| unsafe { list.add(index).read() }));
    let Some(asked) = asked else { return next(list) };
    let (flags, forced) = (asked.flags(), asked.with_profiling());
    // SAFETY: the device is the program's.
    unsafe { create(call, device, asked, flags, || next(forced.as_ptr()), || next(list)) }
}

hooks! {
    fn clCreateCommandQueue(context: Handle, device: Handle, flags: u64, error: Opaque) -> Handle = |call, next| {
        let with = |flags| next(context, device, flags, error);
        create(call, device, PropertyList::default(), flags, || with(flags | CL_QUEUE_PROFILING_ENABLE), || with(flags))
    };

    fn clCreateCommandQueueWithProperties(context: Handle, device: Handle, list: *const u64, error: Opaque) -> Handle =
        |call, next| create_from(call, device, list, |list| next(context, device, list, error));

    fn clCreateCommandQueueWithPropertiesKHR(context: Handle, device: Handle, list: *const u64, error: Opaque) -> Handle =
        |call, next| create_from(call, device, list, |list| next(context, device, list, error));

    fn clCreateCommandBufferKHR(count: u32, queues: *const Handle, properties: Opaque, error: Opaque) -> Handle =
        |call, next| {
            let buffer = next(count, queues, properties, error);
            if !buffer.is_null() && let Some(queue) = accepted(queues, count).first() {
                let state = || queues::known(queue.key()).or_else(|| queues::adopt(call, *queue));
                catch_panic(|| state().map(|state| queues::alias(buffer.key(), state)));
            }
            buffer
        };

    fn clSetCommandQueueProperty(queue: Handle, flags: u64, enable: u32, before: *mut c_void) -> i32 = |_call, next| {
        let was_hidden = queues::hides_profiling(queue.key());
        let keeps_profiling = enable == 0 && catch_panic(|| queues::can_hide_profiling(queue.key())) == Some(true);
        let status = next(queue, if keeps_profiling { flags & !CL_QUEUE_PROFILING_ENABLE } else { flags }, enable, before);
        if status == CL_SUCCESS {
            if was_hidden {
                amend(before, size_of::<u64>(), |flags: u64| flags & !CL_QUEUE_PROFILING_ENABLE);
            }
            catch_panic(|| queues::changed(queue.key(), flags, enable != 0, keeps_profiling));
        }
        status
    };

    fn clGetCommandQueueInfo(queue: Handle, name: u32, size: usize, value: *mut c_void, size_out: *mut usize) -> i32 =
        |_call, next| {
            if name == CL_QUEUE_REFERENCE_COUNT {
                // Each event that the probe holds may count as a reference to its queue.
                pending::collect_now();
            }
            if name == CL_QUEUE_PROPERTIES_ARRAY && let Some(asked) = queues::list_as_asked(queue.key()) {
                return match next(queue, name, 0, null_mut(), &mut 0) {
                    CL_SUCCESS => answer(asked.as_slice(), size, value, size_out),
                    error => error,
                };
            }
            let status = next(queue, name, size, value, size_out);
            if status == CL_SUCCESS && name == CL_QUEUE_PROPERTIES && queues::hides_profiling(queue.key()) {
                amend(value, size, |flags: u64| flags & !CL_QUEUE_PROFILING_ENABLE);
            }
            status
        };

    fn clRetainCommandQueue(queue: Handle) -> i32 = |_call, next| {
        catch_panic(|| queues::retained(queue.key()));
        next(queue)
    };

    // Held events would keep the queue and its context alive, and delay their destructor callbacks.
    fn clReleaseCommandQueue(queue: Handle) -> i32 = |_call, next| {
        catch_panic(|| {
            pending::collect_now();
            if queues::released(queue.key()) {
                pending::abandon(queue.key());
            }
        });
        next(queue)
    };

    fn clReleaseContext(context: Handle) -> i32 = |_call, next| {
        pending::collect_now();
        next(context)
    };
}
