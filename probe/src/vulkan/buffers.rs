//! The program's command buffers. Threads record into them side by side, so that takes no shared lock.

use std::cell::{Cell, UnsafeCell};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, Handle};

use super::recording::Recording;
use crate::core::lock::Lock;

type PoolKey = (vk::Device, vk::CommandPool);

/// Never freed, but used again for another buffer, so that a thread may keep a reference to it.
#[derive(Default)]
pub struct Buffer {
    handle: AtomicU64,
    state: UnsafeCell<State>,
}

// SAFETY: the program must keep all other threads from a command buffer while it records, resets or frees it.
unsafe impl Sync for Buffer {}

#[derive(Default)]
pub struct State {
    /// Its pool's queue family; `None` if its dispatches cannot be timed.
    pub family: Option<u32>,
    pub recording: Recording,
}

struct Table {
    /// With their families, unless they are for protected buffers.
    pools: BTreeMap<PoolKey, Option<u32>>,
    buffers: BTreeMap<vk::CommandBuffer, (PoolKey, &'static Buffer)>,
    spare: Vec<&'static Buffer>,
}

static TABLE: Lock<Table> = Lock::new(Table { pools: BTreeMap::new(), buffers: BTreeMap::new(), spare: Vec::new() });

thread_local! {
    static LATEST: Cell<Option<&'static Buffer>> = const { Cell::new(None) };
}

#[inline(always)]
fn find(handle: vk::CommandBuffer) -> Option<&'static Buffer> {
    #[cold]
    fn look_up(handle: vk::CommandBuffer) -> Option<&'static Buffer> {
        TABLE.with(|table| Some(table.buffers.get(&handle)?.1)).inspect(|buffer| LATEST.set(Some(buffer)))
    }
    LATEST.get().filter(|latest| latest.handle.load(Relaxed) == handle.as_raw()).or_else(|| look_up(handle))
}

/// Only within a call for which the program has the buffer to itself.
#[inline(always)]
pub unsafe fn exclusive<'a>(handle: vk::CommandBuffer) -> Option<&'a mut State> {
    // SAFETY: the caller vouches that nothing else uses it.
    find(handle).map(|buffer| unsafe { &mut *buffer.state.get() })
}

/// Only for a buffer that has been recorded, which several threads may then submit or execute.
pub unsafe fn recorded<'a>(handle: vk::CommandBuffer) -> Option<&'a Recording> {
    // SAFETY: the caller vouches that nothing changes it.
    find(handle).map(|buffer| unsafe { &(*buffer.state.get()).recording })
}

pub fn add_pool(pool: PoolKey, info: &vk::CommandPoolCreateInfo) {
    let family = (!info.flags.contains(vk::CommandPoolCreateFlags::PROTECTED)).then_some(info.queue_family_index);
    TABLE.with(|table| table.pools.insert(pool, family));
}

pub fn add(device: vk::Device, info: &vk::CommandBufferAllocateInfo, handles: &[vk::CommandBuffer]) {
    let (pool, is_primary) = ((device, info.command_pool), info.level == vk::CommandBufferLevel::PRIMARY);
    TABLE.with(|table| {
        let family = table.pools.get(&pool).copied().flatten().filter(|_| is_primary);
        for handle in handles {
            let buffer = table.spare.pop().unwrap_or_else(|| Box::leak(Box::default()));
            // SAFETY: a spare one is nobody's.
            unsafe { (*buffer.state.get()).family = family };
            buffer.handle.store(handle.as_raw(), Relaxed);
            table.buffers.insert(*handle, (pool, buffer));
        }
    });
}

/// They are about to be freed.
pub unsafe fn remove(handles: &[vk::CommandBuffer]) {
    TABLE.with(|table| {
        for (_, buffer) in handles.iter().filter_map(|handle| table.buffers.remove(handle)) {
            buffer.handle.store(0, Relaxed);
            // SAFETY: the program has it to itself.
            unsafe { (*buffer.state.get()).recording.begin(false) };
            table.spare.push(buffer);
        }
    });
}

/// The pools that pass the test are about to be destroyed, with their buffers.
pub unsafe fn remove_pools(goes: impl Fn(&PoolKey) -> bool) {
    let handles: Vec<_> = TABLE.with(|table| {
        table.pools.retain(|pool, _| !goes(pool));
        table.buffers.iter().filter(|(_, (pool, _))| goes(pool)).map(|(handle, _)| *handle).collect()
    });
    // SAFETY: the caller vouches for it.
    unsafe { remove(&handles) };
}
