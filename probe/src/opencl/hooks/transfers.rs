//! Commands that move or map memory, with their sizes in bytes.

use std::ffi::c_void;

use accel_protocol::Direction;
use opencl_sys::{CL_IMAGE_ELEMENT_SIZE, CL_MEM_SIZE};

use super::command::{Action, Command};
use super::define::hooks;
use crate::core::operations::Subject;
use crate::opencl::arguments::{Handle, Opaque, accepted, volume};
use crate::opencl::functions::Slot;
use crate::opencl::route::Call;

/// Width, height and depth.
type Region = *const usize;

fn total(sizes: impl Iterator<Item = usize>) -> u64 {
    sizes.fold(0, |sum, size| sum.saturating_add(size as u64))
}

unsafe fn image_bytes(call: &Call, image: Handle, region: Region) -> u64 {
    // SAFETY: the driver has accepted both.
    let (pixel, sizes) =
        unsafe { (call.info(Slot::clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE), accepted(region, 3)) };
    volume(sizes).saturating_mul(pixel.unwrap_or(0_usize) as u64)
}

unsafe fn object_bytes(call: &Call, objects: &[Handle]) -> u64 {
    // SAFETY: the driver has accepted them.
    total(objects.iter().filter_map(|object| unsafe { call.info(Slot::clGetMemObjectInfo, *object, CL_MEM_SIZE) }))
}

/// Each takes a queue before the arguments given here, and a wait list and an event after them.
macro_rules! transfers {
    (|$call:ident| $(
        $name:ident($($argument:ident: $type:ty),*) $(then($error:ident))? -> $result:ty
            = $direction:ident, $bytes:expr $(, if $blocking:ident)?;
    )*) => {
        hooks! {$(
            fn $name(
                queue: Handle, $($argument: $type,)* waits: u32, wait_list: Opaque, event: *mut Handle $(, $error: Opaque)?
            ) -> $result = |$call, next| {
                let action = Action::Other(Subject::Transfer(Direction::$direction));
                Command { queue, action, blocking: [$($blocking,)? 0][0] != 0, event }
                    .submit($call, || $bytes, |event| next(queue, $($argument,)* waits, wait_list, event $(, $error)?))
            };
        )*}
    };
}

transfers! { |call|
    clEnqueueReadBuffer(buffer: Handle, blocking: u32, offset: usize, size: usize, host: Opaque) -> i32
        = Read, size as u64, if blocking;
    clEnqueueWriteBuffer(buffer: Handle, blocking: u32, offset: usize, size: usize, host: Opaque) -> i32
        = Write, size as u64, if blocking;
    clEnqueueCopyBuffer(from: Handle, to: Handle, from_offset: usize, to_offset: usize, size: usize) -> i32
        = Copy, size as u64;
    clEnqueueFillBuffer(buffer: Handle, pattern: Opaque, pattern_size: usize, offset: usize, size: usize) -> i32
        = Fill, size as u64;
    clEnqueueMapBuffer(buffer: Handle, blocking: u32, flags: u64, offset: usize, size: usize) then(error) -> *mut c_void
        = Map, size as u64, if blocking;
    // Its bytes were counted when they were mapped.
    clEnqueueUnmapMemObject(object: Handle, mapped: Opaque) -> i32 = Unmap, 0;
    clEnqueueMigrateMemObjects(count: u32, objects: *const Handle, flags: u64) -> i32
        = Migrate, object_bytes(call, accepted(objects, count));

    clEnqueueReadBufferRect(
        buffer: Handle, blocking: u32, origin: Opaque, host_origin: Opaque, region: Region,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: Opaque
    ) -> i32 = Read, volume(accepted(region, 3)), if blocking;
    clEnqueueWriteBufferRect(
        buffer: Handle, blocking: u32, origin: Opaque, host_origin: Opaque, region: Region,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: Opaque
    ) -> i32 = Write, volume(accepted(region, 3)), if blocking;
    clEnqueueCopyBufferRect(
        from: Handle, to: Handle, from_origin: Opaque, to_origin: Opaque, region: Region,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize
    ) -> i32 = Copy, volume(accepted(region, 3));

    clEnqueueReadImage(
        image: Handle, blocking: u32, origin: Opaque, region: Region, row: usize, slice: usize, host: Opaque
    ) -> i32 = Read, image_bytes(call, image, region), if blocking;
    clEnqueueWriteImage(
        image: Handle, blocking: u32, origin: Opaque, region: Region, row: usize, slice: usize, host: Opaque
    ) -> i32 = Write, image_bytes(call, image, region), if blocking;
    clEnqueueCopyImage(image: Handle, to: Handle, origin: Opaque, to_origin: Opaque, region: Region) -> i32
        = Copy, image_bytes(call, image, region);
    clEnqueueCopyImageToBuffer(image: Handle, buffer: Handle, origin: Opaque, region: Region, offset: usize) -> i32
        = Copy, image_bytes(call, image, region);
    clEnqueueCopyBufferToImage(buffer: Handle, image: Handle, offset: usize, origin: Opaque, region: Region) -> i32
        = Copy, image_bytes(call, image, region);
    clEnqueueFillImage(image: Handle, colour: Opaque, origin: Opaque, region: Region) -> i32
        = Fill, image_bytes(call, image, region);
    clEnqueueMapImage(
        image: Handle, blocking: u32, flags: u64, origin: Opaque, region: Region, row: Opaque, slice: Opaque
    ) then(error) -> *mut c_void = Map, image_bytes(call, image, region), if blocking;

    clEnqueueSVMMemcpy(blocking: u32, to: Opaque, from: Opaque, size: usize) -> i32 = Copy, size as u64, if blocking;
    clEnqueueSVMMemFill(to: Opaque, pattern: Opaque, pattern_size: usize, size: usize) -> i32 = Fill, size as u64;
    clEnqueueSVMMap(blocking: u32, flags: u64, memory: Opaque, size: usize) -> i32 = Map, size as u64, if blocking;
    clEnqueueSVMUnmap(memory: Opaque) -> i32 = Unmap, 0;
    clEnqueueSVMMigrateMem(count: u32, memory: Opaque, sizes: *const usize, flags: u64) -> i32
        = Migrate, total(accepted(sizes, count).iter().copied());

    clEnqueueMemcpyINTEL(blocking: u32, to: Opaque, from: Opaque, size: usize) -> i32 = Copy, size as u64, if blocking;
    clEnqueueMemFillINTEL(to: Opaque, pattern: Opaque, pattern_size: usize, size: usize) -> i32 = Fill, size as u64;
    clEnqueueMemsetINTEL(to: Opaque, value: i32, size: usize) -> i32 = Fill, size as u64;
    clEnqueueMigrateMemINTEL(memory: Opaque, size: usize, flags: u64) -> i32 = Migrate, size as u64;
}
