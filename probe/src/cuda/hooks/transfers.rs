//! Copies, fills and prefetches. The exports with 32-bit sizes, which CUDA 3.2 replaced, pass untouched.

use std::ffi::c_int;

use accel_protocol::Direction;

use super::define::hooks;
use crate::cuda::command::{Action, submit};
use crate::cuda::conditions::Condition::SeveralGpus;
use crate::cuda::driver::{self, Handle, Status, ask};
use crate::cuda::handles::Stream;

const MEMORY_TYPE_ATTRIBUTE: c_int = 2;
const DEVICE_ORDINAL_ATTRIBUTE: c_int = 9;
const HOST_MEMORY: u32 = 1;
const DEVICE_MEMORY: u32 = 2;
const UNIFIED_MEMORY: u32 = 4;
const POINTER_OPERAND: u32 = 1;

const READ: Action = Action::Transfer(Direction::Read);
const WRITE: Action = Action::Transfer(Direction::Write);
const COPY: Action = Action::Transfer(Direction::Copy);
const FILL: Action = Action::Transfer(Direction::Fill);
const MIGRATE: Action = Action::Transfer(Direction::Migrate);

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

/// Where one side of a copy is.
#[derive(Clone, Copy)]
enum Place {
    Host,
    Device(usize),
    Array,
}

fn attribute(name: c_int, address: usize) -> Option<u32> {
    // SAFETY: the driver only looks the address up.
    ask(|value| unsafe { driver::pointer_attribute(value, name, address) })
}

/// The driver does not know memory that the host has not pinned.
fn place(address: usize) -> Place {
    let is_on_host = attribute(MEMORY_TYPE_ATTRIBUTE, address).is_none_or(|kind| kind == HOST_MEMORY);
    if is_on_host { Place::Host } else { Place::Device(address) }
}

fn direction(to: Place, from: Place) -> Action {
    match (to, from) {
        (Place::Host, Place::Host) => COPY,
        (Place::Host, _) => READ,
        (_, Place::Host) => WRITE,
        (Place::Device(to), Place::Device(from)) => on_gpus(to, from),
        _ => COPY,
    }
}

/// The call does not tell: any copy may cross between GPUs, and one for peers may stay on one.
fn on_gpus(to: usize, from: usize) -> Action {
    let gpu = |address| attribute(DEVICE_ORDINAL_ATTRIBUTE, address);
    let crosses = SeveralGpus.holds() && gpu(to).zip(gpu(from)).is_some_and(|(to, from)| to != from);
    if crosses { Action::PeerCopy } else { COPY }
}

fn between(to: usize, from: usize) -> Action {
    direction(place(to), place(from))
}

fn product(factors: &[usize]) -> u64 {
    factors.iter().fold(1, |product, factor| product.saturating_mul(*factor as u64))
}

#[inline(never)]
unsafe fn transfer(stream: Stream, action: Action, bytes: &dyn Fn() -> u64, call: &dyn Fn() -> Status) -> Status {
    // SAFETY: the stream is the program's.
    unsafe { submit(stream, action, bytes, call) }
}

unsafe fn sized(stream: Stream, action: Action, size: &[usize], call: impl Fn() -> Status) -> Status {
    // SAFETY: the stream is the program's.
    unsafe { transfer(stream, action, &|| product(size), &call) }
}

unsafe fn shaped<const B: usize, const L: usize, const D: usize>(
    stream: Stream,
    copy: *const Shaped<B, L, D>,
    call: impl Fn() -> Status,
) -> Status {
    // SAFETY: the driver would read it too.
    let Some(copy) = (unsafe { copy.as_ref() }) else { return call() };
    let of = |side: &Side<B, L>| match side.memory_type {
        HOST_MEMORY => Place::Host,
        DEVICE_MEMORY => Place::Device(side.device),
        UNIFIED_MEMORY => place(side.device),
        _ => Place::Array,
    };
    // SAFETY: the stream is the program's.
    unsafe { sized(stream, direction(of(&copy.to), of(&copy.from)), &copy.extent, call) }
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
    unsafe { transfer(stream, between(*to, *from), &|| total(sizes, count), &call) }
}

/// There are `count` sizes, or the pointer is null.
unsafe fn total(sizes: *const usize, count: usize) -> u64 {
    let count = if sizes.is_null() { 0 } else { count };
    // SAFETY: the caller vouches for them.
    (0..count).map(|index| unsafe { *sizes.add(index) } as u64).fold(0, u64::saturating_add)
}

unsafe fn solid_batch(stream: Stream, copies: *const BatchedSolid, count: usize, call: impl Fn() -> Status) -> Status {
    let of = |side: &Operand| if side.kind == POINTER_OPERAND { place(side.address) } else { Place::Array };
    // SAFETY: the array has `count` entries.
    unsafe {
        let Some(first) = copies.as_ref().filter(|_| count > 0) else { return call() };
        let bytes = || (0..count).map(|index| product(&(*copies.add(index)).extent)).fold(0, u64::saturating_add);
        transfer(stream, direction(of(&first.to), of(&first.from)), &bytes, &call)
    }
}

/// An address, an offset, or a handle.
type A = usize;
type List = *const usize;

hooks! {
    fn cuMemcpy(to: A, from: A, n: usize) = |next, on| sized(on(0), between(to, from), &[n], next);
    fn cuMemcpyAsync(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), between(to, from), &[n], next);
    fn cuMemcpyHtoD_v2(to: A, from: A, n: usize) = |next, on| sized(on(0), WRITE, &[n], next);
    fn cuMemcpyHtoDAsync_v2(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), WRITE, &[n], next);
    fn cuMemcpyDtoH_v2(to: A, from: A, n: usize) = |next, on| sized(on(0), READ, &[n], next);
    fn cuMemcpyDtoHAsync_v2(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), READ, &[n], next);
    fn cuMemcpyDtoD_v2(to: A, from: A, n: usize) = |next, on| sized(on(0), on_gpus(to, from), &[n], next);
    fn cuMemcpyDtoDAsync_v2(to: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), on_gpus(to, from), &[n], next);
    fn cuMemcpyPeer(to: A, its: A, from: A, own: A, n: usize) = |next, on| sized(on(0), on_gpus(to, from), &[n], next);
    fn cuMemcpyPeerAsync(to: A, its: A, from: A, own: A, n: usize, s: Handle) =
        |next, on| sized(on(s), on_gpus(to, from), &[n], next);
    fn cuMemcpyWithAttributesAsync(to: A, from: A, n: usize, attributes: A, s: Handle) =
        |next, on| sized(on(s), between(to, from), &[n], next);

    fn cuMemcpyHtoA_v2(to: A, at: A, from: A, n: usize) = |next, on| sized(on(0), WRITE, &[n], next);
    fn cuMemcpyHtoAAsync_v2(to: A, at: A, from: A, n: usize, s: Handle) = |next, on| sized(on(s), WRITE, &[n], next);
    fn cuMemcpyAtoH_v2(to: A, from: A, at: A, n: usize) = |next, on| sized(on(0), READ, &[n], next);
    fn cuMemcpyAtoHAsync_v2(to: A, from: A, at: A, n: usize, s: Handle) = |next, on| sized(on(s), READ, &[n], next);
    fn cuMemcpyDtoA_v2(to: A, at: A, from: A, n: usize) = |next, on| sized(on(0), COPY, &[n], next);
    fn cuMemcpyAtoD_v2(to: A, from: A, at: A, n: usize) = |next, on| sized(on(0), COPY, &[n], next);
    fn cuMemcpyAtoA_v2(to: A, to_at: A, from: A, at: A, n: usize) = |next, on| sized(on(0), COPY, &[n], next);

    fn cuMemcpy2D_v2(copy: *const Flat) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy2DUnaligned_v2(copy: *const Flat) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy2DAsync_v2(copy: *const Flat, s: Handle) = |next, on| shaped(on(s), copy, next);
    fn cuMemcpy3D_v2(copy: *const Solid) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy3DAsync_v2(copy: *const Solid, s: Handle) = |next, on| shaped(on(s), copy, next);
    fn cuMemcpy3DPeer(copy: *const Solid) = |next, on| shaped(on(0), copy, next);
    fn cuMemcpy3DPeerAsync(copy: *const Solid, s: Handle) = |next, on| shaped(on(s), copy, next);
    fn cuMemcpy3DWithAttributesAsync(copy: *const BatchedSolid, flags: u64, s: Handle) =
        |next, on| solid_batch(on(s), copy, 1, next);

    fn cuMemcpyBatchAsync(to: List, from: List, sizes: List, n: usize, a: A, b: A, c: A, failed: A, s: Handle) =
        |next, on| batch(on(s), [to, from, sizes], n, next);
    fn cuMemcpyBatchAsync_v2(to: List, from: List, sizes: List, n: usize, a: A, b: A, c: A, s: Handle) =
        |next, on| batch(on(s), [to, from, sizes], n, next);
    fn cuMemcpy3DBatchAsync(n: usize, copies: *const BatchedSolid, failed: A, flags: u64, s: Handle) =
        |next, on| solid_batch(on(s), copies, n, next);
    fn cuMemcpy3DBatchAsync_v2(n: usize, copies: *const BatchedSolid, flags: u64, s: Handle) =
        |next, on| solid_batch(on(s), copies, n, next);

    fn cuMemsetD8_v2(to: A, value: u8, n: usize) = |next, on| sized(on(0), FILL, &[n], next);
    fn cuMemsetD16_v2(to: A, value: u16, n: usize) = |next, on| sized(on(0), FILL, &[2, n], next);
    fn cuMemsetD32_v2(to: A, value: u32, n: usize) = |next, on| sized(on(0), FILL, &[4, n], next);
    fn cuMemsetD8Async(to: A, value: u8, n: usize, s: Handle) = |next, on| sized(on(s), FILL, &[n], next);
    fn cuMemsetD16Async(to: A, value: u16, n: usize, s: Handle) = |next, on| sized(on(s), FILL, &[2, n], next);
    fn cuMemsetD32Async(to: A, value: u32, n: usize, s: Handle) = |next, on| sized(on(s), FILL, &[4, n], next);
    fn cuMemsetD2D8_v2(to: A, pitch: A, value: u8, w: usize, h: usize) = |next, on| sized(on(0), FILL, &[w, h], next);
    fn cuMemsetD2D16_v2(to: A, pitch: A, value: u16, w: usize, h: usize) = |next, on| sized(on(0), FILL, &[2, w, h], next);
    fn cuMemsetD2D32_v2(to: A, pitch: A, value: u32, w: usize, h: usize) = |next, on| sized(on(0), FILL, &[4, w, h], next);
    fn cuMemsetD2D8Async(to: A, pitch: A, value: u8, w: usize, h: usize, s: Handle) =
        |next, on| sized(on(s), FILL, &[w, h], next);
    fn cuMemsetD2D16Async(to: A, pitch: A, value: u16, w: usize, h: usize, s: Handle) =
        |next, on| sized(on(s), FILL, &[2, w, h], next);
    fn cuMemsetD2D32Async(to: A, pitch: A, value: u32, w: usize, h: usize, s: Handle) =
        |next, on| sized(on(s), FILL, &[4, w, h], next);

    fn cuMemPrefetchAsync(at: A, n: usize, device: c_int, s: Handle) = |next, on| sized(on(s), MIGRATE, &[n], next);
    // The location is two ints, passed as one word.
    fn cuMemPrefetchAsync_v2(at: A, n: usize, location: u64, flags: u32, s: Handle) =
        |next, on| sized(on(s), MIGRATE, &[n], next);
    fn cuMemPrefetchBatchAsync(at: List, sizes: List, n: usize, a: A, b: A, c: A, flags: u64, s: Handle) =
        |next, on| transfer(on(s), MIGRATE, &|| total(sizes, n), &next);
    fn cuMemDiscardAndPrefetchBatchAsync(at: List, sizes: List, n: usize, a: A, b: A, c: A, flags: u64, s: Handle) =
        |next, on| transfer(on(s), MIGRATE, &|| total(sizes, n), &next);
}
