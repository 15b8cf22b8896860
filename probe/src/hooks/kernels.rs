//! Kernels: their names, learnt afresh at each creation because handles are reused, and their launches.

use opencl_sys::CL_SUCCESS;

use super::command::Command;
use super::{Opaque, accepted, shortcuts};
use crate::opencl::{Handle, Visit};
use crate::shielded;
use crate::track::launch::Subject;
use crate::track::registry::{self, SubjectId};

fn created(visit: &Visit, kernel: Handle) -> Handle {
    shielded(|| registry::learn_kernel(visit, kernel));
    kernel
}

#[inline(always)]
pub fn work_items(range: *const usize, dimensions: u32) -> u64 {
    match *accepted(range, dimensions) {
        [] => 0,
        [x] => x as u64,
        [x, y] => (x as u64).saturating_mul(y as u64),
        [x, y, z, ..] => (x as u64).saturating_mul(y as u64).saturating_mul(z as u64),
    }
}

#[inline(always)]
fn launch(queue: Handle, subject: Subject, event: *mut Handle) -> Command {
    Command { queue, subject, blocking: false, event }
}

hooks! {
    fn clCreateKernel(program: Handle, name: Opaque, error: Opaque) -> Handle =
        |visit, next| created(visit, next(program, name, error));

    fn clCloneKernel(kernel: Handle, error: Opaque) -> Handle = |visit, next| created(visit, next(kernel, error));

    fn clCreateKernelsInProgram(program: Handle, room: u32, kernels: *mut Handle, count_out: *mut u32) -> i32 =
        |visit, next| {
            let mut own_count = 0;
            let count = if count_out.is_null() { &raw mut own_count } else { count_out };
            let status = next(program, room, kernels, count);
            if status == CL_SUCCESS {
                for kernel in accepted(kernels, room.min(accepted(count, 1)[0])) {
                    created(visit, *kernel);
                }
            }
            status
        };

    fn clEnqueueNDRangeKernel(
        queue: Handle, kernel: Handle, dimensions: u32, offset: Opaque, range: *const usize, group: Opaque,
        waits: u32, wait_list: Opaque, event: *mut Handle,
    ) -> i32 = |visit, next| launch(queue, Subject::Kernel(kernel), event).submit(
        visit,
        || work_items(range, dimensions),
        |event| next(queue, kernel, dimensions, offset, range, group, waits, wait_list, event),
    );

    fn clEnqueueTask(queue: Handle, kernel: Handle, waits: u32, wait_list: Opaque, event: *mut Handle) -> i32 =
        |visit, next| {
            // A runtime may make a range of it, by way of the preloaded symbol.
            shortcuts::close();
            launch(queue, Subject::Kernel(kernel), event)
                .submit(visit, || 1, |event| next(queue, kernel, waits, wait_list, event))
        };

    fn clEnqueueNativeKernel(
        queue: Handle, function: Opaque, arguments: Opaque, size: usize, count: u32, buffers: Opaque, places: Opaque,
        waits: u32, wait_list: Opaque, event: *mut Handle,
    ) -> i32 = |visit, next| launch(queue, Subject::Fixed(SubjectId::NATIVE_KERNEL), event).submit(
        visit,
        || 1,
        |event| next(queue, function, arguments, size, count, buffers, places, waits, wait_list, event),
    );

    // A replay has one event for all that was recorded. Without a list of queues it runs on the one it was made for.
    fn clEnqueueCommandBufferKHR(
        count: u32, queues: *const Handle, buffer: Handle, waits: u32, wait_list: Opaque, event: *mut Handle,
    ) -> i32 = |visit, next| {
        let queue = accepted(queues, count).first().copied().unwrap_or(buffer);
        launch(queue, Subject::Replay, event)
            .submit(visit, || 1, |event| next(count, queues, buffer, waits, wait_list, event))
    };
}
