//! Kernels: their names, learnt afresh at each creation because handles are reused, and their launches.

use opencl_sys::CL_SUCCESS;

use super::command::{Action, Command, name_kernel};
use super::define::hooks;
use crate::core::operations::Subject;
use crate::core::panic::catch_panic;
use crate::opencl::arguments::{Handle, Opaque, accepted, volume};
use crate::opencl::route::Call;

static NATIVE_KERNEL: Subject = Subject::Fixed("(native kernel)");

unsafe fn created(call: &Call, kernel: Handle) -> Handle {
    // SAFETY: the driver has just returned it.
    catch_panic(|| unsafe { name_kernel(call, kernel) });
    kernel
}

hooks! {
    fn clCreateKernel(program: Handle, name: Opaque, error: Opaque) -> Handle =
        |call, next| created(call, next(program, name, error));

    fn clCloneKernel(kernel: Handle, error: Opaque) -> Handle = |call, next| created(call, next(kernel, error));

    fn clCreateKernelsInProgram(program: Handle, room: u32, kernels: *mut Handle, count_out: *mut u32) -> i32 =
        |call, next| {
            let mut own_count = 0;
            let count = if count_out.is_null() { &raw mut own_count } else { count_out };
            let status = next(program, room, kernels, count);
            if status == CL_SUCCESS {
                for kernel in accepted(kernels, room.min(accepted(count, 1)[0])) {
                    created(call, *kernel);
                }
            }
            status
        };

    fn clEnqueueNDRangeKernel(
        queue: Handle, kernel: Handle, dimensions: u32, offset: Opaque, range: *const usize, group: Opaque,
        waits: u32, wait_list: Opaque, event: *mut Handle,
    ) -> i32 = |call, next| Command { queue, action: Action::Kernel(kernel), blocking: false, event }.submit(
        call,
        || volume(accepted(range, dimensions)),
        |event| next(queue, kernel, dimensions, offset, range, group, waits, wait_list, event),
    );

    fn clEnqueueTask(queue: Handle, kernel: Handle, waits: u32, wait_list: Opaque, event: *mut Handle) -> i32 =
        |call, next| Command { queue, action: Action::Kernel(kernel), blocking: false, event }
            .submit(call, || 1, |event| next(queue, kernel, waits, wait_list, event));

    fn clEnqueueNativeKernel(
        queue: Handle, function: Opaque, arguments: Opaque, size: usize, count: u32, buffers: Opaque, places: Opaque,
        waits: u32, wait_list: Opaque, event: *mut Handle,
    ) -> i32 = |call, next| Command { queue, action: Action::Other(NATIVE_KERNEL), blocking: false, event }.submit(
        call,
        || 1,
        |event| next(queue, function, arguments, size, count, buffers, places, waits, wait_list, event),
    );

    // A replay has one event for all that was recorded. Without a list of queues it runs on the one it was made for.
    fn clEnqueueCommandBufferKHR(
        count: u32, queues: *const Handle, buffer: Handle, waits: u32, wait_list: Opaque, event: *mut Handle,
    ) -> i32 = |call, next| {
        let queue = accepted(queues, count).first().copied().unwrap_or(buffer);
        Command { queue, action: Action::Replay, blocking: false, event }
            .submit(call, || 1, |event| next(count, queues, buffer, waits, wait_list, event))
    };
}
