//! Counts what a submission holds, and puts timestamps around a budget of its batches.

use std::ffi::c_void;

use ash::vk;

use super::buffers;
use super::chain::{array, find, structures};
use super::device::Device;
use super::labels::Place;
use super::recording::{Dispatches, TimedDispatch};
use super::timing::Timer;
use crate::core::launch;
use crate::core::operations::Operation;
use crate::core::panic::catch_panic;
use crate::core::pending::Event;
use crate::os::clock;

/// What may be chained to a batch that gets more command buffers. Any other may count or restrict them.
const HARMLESS: [vk::StructureType; 4] = [
    vk::StructureType::TIMELINE_SEMAPHORE_SUBMIT_INFO,
    vk::StructureType::PROTECTED_SUBMIT_INFO,
    vk::StructureType::FRAME_BOUNDARY_EXT,
    vk::StructureType::LATENCY_SUBMISSION_PRESENT_ID_NV,
];

/// `VkSubmitInfo` or `VkSubmitInfo2`.
pub trait Batch: Copy {
    /// How it lists a command buffer.
    type Entry: Copy;
    unsafe fn entries(&self) -> &[Self::Entry];
    fn set_entries(&mut self, entries: &[Self::Entry]);
    fn entry(buffer: vk::CommandBuffer) -> Self::Entry;
    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer;
    fn chain(&self) -> *const c_void;
    unsafe fn is_protected(&self) -> bool;
}

impl Batch for vk::SubmitInfo<'_> {
    type Entry = vk::CommandBuffer;

    unsafe fn entries(&self) -> &[Self::Entry] {
        // SAFETY: the batch is the program's.
        unsafe { array(self.p_command_buffers, self.command_buffer_count) }
    }

    fn set_entries(&mut self, entries: &[Self::Entry]) {
        (self.p_command_buffers, self.command_buffer_count) = (entries.as_ptr(), entries.len() as u32);
    }

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry {
        buffer
    }

    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer {
        *entry
    }

    fn chain(&self) -> *const c_void {
        self.p_next
    }

    unsafe fn is_protected(&self) -> bool {
        // SAFETY: as above.
        unsafe { find::<vk::ProtectedSubmitInfo>(self.p_next) }.is_some_and(|info| info.protected_submit != vk::FALSE)
    }
}

impl<'a> Batch for vk::SubmitInfo2<'a> {
    type Entry = vk::CommandBufferSubmitInfo<'a>;

    unsafe fn entries(&self) -> &[Self::Entry] {
        // SAFETY: the batch is the program's.
        unsafe { array(self.p_command_buffer_infos, self.command_buffer_info_count) }
    }

    fn set_entries(&mut self, entries: &[Self::Entry]) {
        (self.p_command_buffer_infos, self.command_buffer_info_count) = (entries.as_ptr(), entries.len() as u32);
    }

    fn entry(buffer: vk::CommandBuffer) -> Self::Entry {
        vk::CommandBufferSubmitInfo::default().command_buffer(buffer)
    }

    fn buffer(entry: &Self::Entry) -> vk::CommandBuffer {
        entry.command_buffer
    }

    fn chain(&self) -> *const c_void {
        self.p_next
    }

    unsafe fn is_protected(&self) -> bool {
        self.flags.contains(vk::SubmitFlags::PROTECTED)
    }
}

struct TimedBatch<B: Batch> {
    index: usize,
    timer: Box<Timer>,
    weight: u32,
    entries: Vec<B::Entry>,
}

/// What a batch held. It is read beforehand: once that is submitted, another thread may wait for it and record anew.
#[derive(Default)]
struct Contents {
    dispatches: Vec<Dispatches>,
    timed: Vec<TimedDispatch>,
}

/// `call` submits as many batches as the program gave, from this address.
pub unsafe fn submit<B: Batch>(
    device: &Device,
    queue: vk::Queue,
    (first, count): (*const B, u32),
    call: impl Fn(*const B) -> vk::Result,
) -> vk::Result {
    let Some(operation) = device.submissions else { return call(first) };
    // SAFETY: the batches and the queue are the program's.
    let planned = catch_panic(|| unsafe {
        let (batches, mut contents, mut timed) = (array(first, count), Vec::new(), Vec::new());
        for (index, batch) in batches.iter().enumerate().filter(|(_, batch)| !batch.entries().is_empty()) {
            contents.push((index, Contents::of(batch, queue)));
            timed.extend(time(device, queue, operation, index, batch));
        }
        let mut changed = if timed.is_empty() { Vec::new() } else { batches.to_vec() };
        timed.iter().for_each(|timed: &TimedBatch<B>| changed[timed.index].set_entries(&timed.entries));
        (contents, timed, changed)
    });
    let Some((contents, mut timed, changed)) = planned else { return call(first) };
    let at = clock::monotonic();
    let mut result = call(if changed.is_empty() { first } else { changed.as_ptr() });
    // A submission that finds no memory has had no effect, and the program's own may need less.
    let is_full = matches!(result, vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    if is_full && !changed.is_empty() {
        catch_panic(|| timed.drain(..).for_each(|timed| timed.timer.release()));
        result = call(first);
    }
    catch_panic(|| {
        let mut timed = timed.into_iter().peekable();
        for (index, contents) in contents {
            let own = timed.next_if(|timed| timed.index == index).map(|timed| (timed.timer, timed.weight));
            if result == vk::Result::SUCCESS {
                contents.count(queue, at, operation, own);
            } else {
                // Its dispatches keep their queries, which they write if the program submits them again.
                own.into_iter().for_each(|(timer, _)| timer.release());
            }
        }
    });
    device.note(result)
}

unsafe fn time<B: Batch>(
    device: &Device,
    queue: vk::Queue,
    operation: &Operation,
    index: usize,
    batch: &B,
) -> Option<TimedBatch<B>> {
    let (family, weight) = (device.family_of(queue)?, launch::pick(operation)?);
    // SAFETY: the batch and the queue are the program's. No render pass stays suspended from one batch to the next.
    unsafe {
        (!batch.is_protected() && structures(batch.chain()).all(|(kind, _)| HARMLESS.contains(&kind))).then_some(())?;
        let (timer, before, after) = Timer::of_submission(family, queue)?;
        let entries = before.map(B::entry).chain(batch.entries().iter().copied()).chain([B::entry(after)]).collect();
        Some(TimedBatch { index, timer, weight, entries })
    }
}

impl Contents {
    /// Its labels begin here.
    unsafe fn of<B: Batch>(batch: &B, queue: vk::Queue) -> Self {
        let mut contents = Self::default();
        // SAFETY: the buffers have been recorded. One that has timers runs once, so that no other thread submits it.
        unsafe {
            for buffer in batch.entries().iter().map(B::buffer) {
                let Some(recording) = buffers::recorded(buffer) else { continue };
                contents.dispatches.extend_from_slice(&recording.dispatches);
                recording.labels.iter().for_each(|label| label.clone().apply(queue, Place::Buffers));
                if !recording.timed.is_empty()
                    && let Some(state) = buffers::exclusive(buffer)
                {
                    contents.timed.append(&mut state.recording.timed);
                }
            }
        }
        contents
    }

    fn count(self, queue: vk::Queue, at: u64, submissions: &'static Operation, own: Option<(Box<Timer>, u32)>) {
        // One with no dispatch is a unit of work, as a graph's launch is.
        let work = self.dispatches.iter().map(|each| each.workgroups).fold(0, u64::saturating_add).max(1);
        launch::count(submissions, at, 1, work);
        self.dispatches.iter().for_each(|each| launch::count(each.operation, at, each.count, each.workgroups));
        for TimedDispatch { timer, operation, weight, workgroups } in self.timed {
            timer.hold(queue, at, (operation, weight, workgroups));
        }
        own.into_iter().for_each(|(timer, weight)| timer.hold(queue, at, (submissions, weight, work)));
    }
}
