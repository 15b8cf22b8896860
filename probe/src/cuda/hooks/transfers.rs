//! Copies, fills and prefetches. The exports with 32-bit sizes, which CUDA 3.2 replaced, pass untouched.

use std::ffi::c_int;

use accel_protocol::Direction::{self, Copy, Fill, Migrate, Read, Write};

use super::define::hooks;
use crate::cuda::command::{Action, submit};
use crate::cuda::driver::{self, Handle, Status, ask};
use crate::cuda::handles::Stream;

const MEMORY_TYPE_ATTRIBUTE: c_int = 2;
const HOST_MEMORY: u32 = 1;
const UNIFIED_MEMORY: u32 = 4;
const POINTER_OPERAND: u32 = 1;

/// The fields that each side of `CUDA_MEMCPY2D`, `CUDA_MEMCPY3D` and `CUDA_MEMCPY3D_PEER` has, among others.
#[repr(C)]
struct Side<const BEFORE: usize, const AFTER: usize> {
    position: [usize; BEFORE],
    memory_type: u32,
    host: usize,
    device: usize,
    layout: [usize; AFTER],
}

#[repr(C)]
struct Shaped<const BEFORE: usize, const AFTER: usize, const DIMENSIONS: usize> {
    from: Side<BEFORE, AFTER>,
    to: Side<BEFORE, AFTER>,
    extent: [usize; DIMENSIONS],
}

type Flat = Shaped<2, 2, 2>;
type Solid = Shaped<4, 4, 3>;

/// `CUmemcpy3DOperand`.
#[repr(C)]
struct Operand {
    kind: u32,
    address: usize,
    layout: [usize; 3],
}

/// `CUDA_MEMCPY3D_BATCH_OP`. Its width is in elements, which are bytes unless an array is copied.
#[repr(C)]
struct BatchedSolid {
    from: Operand,
    to: Operand,
    extent: [usize; 3],
    flags: [u32; 2],
}

/// The driver does not know memory that the host has not pinned.
fn is_on_host(address: usize) -> bool {
    // SAFETY: the driver only looks the address up.
    ask(|kind| unsafe { driver::pointer_attribute(kind, MEMORY_TYPE_ATTRIBUTE, address) })
        .is_none_or(|kind| kind == HOST_MEMORY)
}

fn direction(to_host: bool, from_host: bool) -> Direction {
    match (to_host, from_host) {
        (true, false) => Read,
        (false, true) => Write,
        _ => Copy,
    }
}

fn between(to: usize, from: usize) -> Direction {
    direction(is_on_host(to), is_on_host(from))
}

fn product(factors: &[usize]) -> u64 {
    factors.iter().fold(1, |product, factor| product.saturating_mul(*factor as u64))
}

#[inline(never)]
unsafe fn transfer(stream: Stream, direction: Direction, bytes: &dyn Fn() -> u64, call: &dyn Fn() -> Status) -> Status {
    // SAFETY: the stream is the program's.
    unsafe { submit(stream, Action::Transfer(direction), bytes, call) }
}

unsafe fn sized(stream: Stream, direction: Direction, size: &[usize], call: impl Fn() -> Status) -> Status {
    // SAFETY: the stream is the program's.
    unsafe { transfer(stream, direction, &|| product(size), &call) }
}

unsafe fn shaped<const B: usize, const L: usize, const D: usize>(
    stream: Stream,
    copy: *const Shaped<B, L, D>,
    call: impl Fn() -> Status,
) -> Status {
    // SAFETY: the driver would read it too.
    let Some(copy) = (unsafe { copy.as_ref() }) else { return call() };
    let on_host = |side: &Side<B, L>| {
        side.memory_type == HOST_MEMORY || (side.memory_type == UNIFIED_MEMORY && is_on_host(side.device))
    };
    // SAFETY: the stream is the program's.
    unsafe { sized(stream, direction(on_host(&copy.to), on_host(&copy.from)), &copy.extent, call) }
}

/// A batch is one command, which goes the way of its first copy.
unsafe fn batch(
    stream: Stream,
    [to, from, sizes]: [*const usize; 3],
    count: usize,
    call: impl Fn() -> Status,
) -> Status {
    if count == 0 || to.is_null() || from.is_null() || sizes.is_null() {
        return call();
    }
    // SAFETY: each array has `count` entries.
    unsafe {
        let bytes = || (0..count).map(|index| *sizes.add(index) as u64).fold(0, u64::saturating_add);
        transfer(stream, between(*to, *from), &bytes, &call)
    }
}

unsafe fn solid_batch(stream: Stream, copies: *const BatchedSolid, count: usize, call: impl Fn() -> Status) -> Status {
    let on_host = |side: &Operand| side.kind == POINTER_OPERAND && is_on_host(side.address);
    // SAFETY: the array has `count` entries.
    unsafe {
        let Some(first) = copies.as_ref().filter(|_| count > 0) else { return call() };
        let bytes = || (0..count).map(|index| product(&(*copies.add(index)).extent)).fold(0, u64::saturating_add);
        transfer(stream, direction(on_host(&first.to), on_host(&first.from)), &bytes, &call)
    }
}

/// An address, an offset, or a handle.
type A = usize;
type List = *const usize;

hooks! {
    fn cuMemcpy(to: A, from: A, n: usize) = |next, on| sized(on(0), between(to, from), &[n], next);
    fn cuMemcpyAsync(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), between(to, from), &[n], next);
    fn cuMemcpyHtoD_v2(to: A, from: A, n: usize) = |next, on| sized(on(0), Write, &[n], next);
    fn cuMemcpyHtoDAsync_v2(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), Write, &[n], next);
    fn cuMemcpyDtoH_v2(to: A, from: A, n: usize) = |next, on| sized(on(0), Read, &[n], next);
    fn cuMemcpyDtoHAsync_v2(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), Read, &[n], next);
    fn cuMemcpyDtoD_v2(to: A, from: A, n: usize) = |next, on| sized(on(0), Copy, &[n], next);
    fn cuMemcpyDtoDAsync_v2(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), Copy, &[n], next);
    fn cuMemcpyPeer(to: A, its: A, from: A, own: A, n: usize) = |next, on| sized(on(0), Copy, &[n], next);
    fn cuMemcpyPeerAsync(to: A, its: A, from: A, own: A, n: usize, s: Handle) = |next, on| sized(on(s), Copy, &[n], next);

    fn cuMemcpyHtoA_v2(to: A, at: A, from: A, n: usize) = |next, on| sized(on(0), Write, &[n], next);
    fn cuMemcpyHtoAAsync_v2(to: A, at: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), Write, &[n], next);
    fn cuMemcpyAtoH_v2(to: A, from: A, at: A, n: usize) = |next, on| sized(on(0), Read, &[n], next);
    fn cuMemcpyAtoHAsync_v2(to: A, from: A, at: A, n: usize, s: Handle) = |next, on| sized(on(s), Read, &[n], next);
    fn cuMemcpyDtoA_v2(to: A, at: A, from: A, n: usize) = |next, on| sized(on(0), Copy, &[n], next);
    fn cuMemcpyAtoD_v2(to: A, from: A, at: A, n: usize) = |next, on| sized(on(0), Copy, &[n], next);
    fn cuMemcpyAtoA_v2(to: A, to_at: A, from: A, at: A, n: usize) = |next, on| sized(on(0), Copy, &[n], next);

    fn cuMemcpy2D_v2(copy: *const Flat) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy2DUnaligned_v2(copy: *const Flat) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy2DAsync_v2(copy: *const Flat, s: Handle) = |next, on| shaped(on(s), copy, next);
    fn cuMemcpy3D_v2(copy: *const Solid) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy3DAsync_v2(copy: *const Solid, s: Handle) = |next, on| shaped(on(s), copy, next);
    fn cuMemcpy3DPeer(copy: *const Solid) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy3DPeerAsync(copy: *const Solid, s: Handle) = |next, on| shaped(on(s), copy, next);

    fn cuMemcpyBatchAsync(to: List, from: List, sizes: List, n: usize, a: A, b: A, c: A, failed: A, s: Handle) =
        |next, on| batch(on(s), [to, from, sizes], n, next);
    fn cuMemcpyBatchAsync_v2(to: List, from: List, sizes: List, n: usize, a: A, b: A, c: A, s: Handle) =
        |next, on| batch(on(s), [to, from, sizes], n, next);
    fn cuMemcpy3DBatchAsync(n: usize, copies: *const BatchedSolid, failed: A, flags: u64, s: Handle) =
        |next, on| solid_batch(on(s), copies, n, next);
    fn cuMemcpy3DBatchAsync_v2(n: usize, copies: *const BatchedSolid, flags: u64, s: Handle) =
        |next, on| solid_batch(on(s), copies, n, next);

    fn cuMemsetD8_v2(to: A, value: u8, n: usize) = |next, on| sized(on(0), Fill, &[n], next);
    fn cuMemsetD16_v2(to: A, value: u16, n: usize) = |next, on| sized(on(0), Fill, &[2, n], next);
    fn cuMemsetD32_v2(to: A, value: u32, n: usize) = |next, on| sized(on(0), Fill, &[4, n], next);
    fn cuMemsetD8Async(to: A, value: u8, n: usize, s: Handle) = |next, on| sized(on(s), Fill, &[n], next);
    fn cuMemsetD16Async(to: A, value: u16, n: usize, s: Handle) = |next, on| sized(on(s), Fill, &[2, n], next);
    fn cuMemsetD32Async(to: A, value: u32, n: usize, s: Handle) = |next, on| sized(on(s), Fill, &[4, n], next);
    fn cuMemsetD2D8_v2(to: A, pitch: A, value: u8, w: usize, h: usize) = |next, on| sized(on(0), Fill, &[w, h], next);
    fn cuMemsetD2D16_v2(to: A, pitch: A, value: u16, w: usize, h: usize) = |next, on| sized(on(0), Fill, &[2, w, h], next);
    fn cuMemsetD2D32_v2(to: A, pitch: A, value: u32, w: usize, h: usize) = |next, on| sized(on(0), Fill, &[4, w, h], next);
    fn cuMemsetD2D8Async(to: A, pitch: A, value: u8, w: usize, h: usize, s: Handle) =
        |next, on| sized(on(s), Fill, &[w, h], next);
    fn cuMemsetD2D16Async(to: A, pitch: A, value: u16, w: usize, h: usize, s: Handle) =
        |next, on| sized(on(s), Fill, &[2, w, h], next);
    fn cuMemsetD2D32Async(to: A, pitch: A, value: u32, w: usize, h: usize, s: Handle) =
        |next, on| sized(on(s), Fill, &[4, w, h], next);

    fn cuMemPrefetchAsync(at: A, n: usize, device: c_int, s: Handle) = |next, on| sized(on(s), Migrate, &[n], next);
    // The location is two ints, passed as one word.
    fn cuMemPrefetchAsync_v2(at: A, n: usize, location: u64, flags: u32, s: Handle) =
        |next, on| sized(on(s), Migrate, &[n], next);
}
