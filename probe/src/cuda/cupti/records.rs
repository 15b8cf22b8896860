//! Reports the kernels that CUPTI has seen.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Budget, LossReason, Message, Record};

use super::library::CONCURRENT_KERNEL;
use crate::core::{launch, operations, outbox, settings};
use crate::cuda::{devices, handles, kernels};
use crate::os::clock::{self, MILLISECOND};

/// Each has been paid for, but the receiver takes only so many. Past this many in a window, a sample is sent.
const ALL_SENT: u64 = 1000;
const WINDOW: u64 = 50 * MILLISECOND;

/// The start of `CUpti_ActivityKernel8` and its successors, which grow only at the end.
#[repr(C)]
struct Kernel {
    kind: u32,
    _cache: [u32; 3],
    start: u64,
    end: u64,
    _completed: u64,
    device: i32,
    _context: u32,
    stream: u32,
    extent: [u32; 6],
    _memory_and_ids: [u32; 7],
    name: *const c_char,
    _submission: [u32; 11],
    graph: u32,
}

/// CUPTI's clock is `ahead` of the host's.
pub unsafe fn report(record: *const u8, ahead: u64) -> Option<()> {
    // SAFETY: every record begins with its kind, and is aligned to 8 bytes. A name outlives its records.
    let (kernel, symbol) = unsafe {
        let kernel = (*record.cast::<u32>() == CONCURRENT_KERNEL).then(|| &*record.cast::<Kernel>())?;
        (kernel, || (!kernel.name.is_null()).then(|| CStr::from_ptr(kernel.name).to_bytes()))
    };
    let key = handles::key(kernel.name.addr());
    let by_symbol = || Some(kernels::by_symbol(symbol()?)?.0).inspect(|subject| operations::alias(key, *subject));
    let subject = operations::kernel(key).or_else(by_symbol)?;
    let operation = operations::find_or_add(subject, devices::known(kernel.device)?)?;
    let work = kernel.extent.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    // The hooks have counted every launch but those that a graph makes.
    if kernel.graph != 0 {
        operation.unsent.add(1, work);
    }
    let Some(duration) = kernel.end.checked_sub(kernel.start).filter(|length| kernel.start != 0 && *length > 0) else {
        outbox::lose(if kernel.end == 0 { LossReason::Unfinished } else { LossReason::BadTimestamp }, 1);
        return None;
    };
    let (at, weight) = (kernel.start.wrapping_sub(ahead).min(clock::monotonic()), period());
    let is_drawn = launch::draw(operation, weight);
    if kernel.graph != 0 && (is_drawn || operation.unsent.is_due(1, u32::MAX)) {
        launch::send(operation, at, false, operation.unsent.take());
    }
    let (operation, duration, device_start) = (operation.id.into(), Some(duration), Some(at));
    let timing = Record::Timing { operation, enqueued_at: at, wait: None, duration, device_start, weight, work };
    is_drawn.then(|| outbox::send_or_count(Message::OnQueue { timing, queue: kernel.stream }))
}

/// It depends only on the records before, so weighting by it is unbiased.
fn period() -> u32 {
    static WINDOW_NUMBER: AtomicU64 = AtomicU64::new(0);
    static SEEN: AtomicU64 = AtomicU64::new(0);
    let number = clock::monotonic() / WINDOW;
    if WINDOW_NUMBER.swap(number, Relaxed) != number || settings::get().budget == Budget::All {
        SEEN.store(0, Relaxed);
    }
    let windows_worth = SEEN.fetch_add(1, Relaxed) / ALL_SENT;
    (1 + 2 * windows_worth).try_into().unwrap_or(u32::MAX)
}

const _: () = assert!(std::mem::offset_of!(Kernel, name) == 104 && std::mem::offset_of!(Kernel, graph) == 156);
