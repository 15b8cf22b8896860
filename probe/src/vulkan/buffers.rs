//! The program's command buffers. Threads record into them side by side, so that takes no shared lock.

use std::cell::{Cell, UnsafeCell};
use std::collections::{BTreeMap, BTreeSet};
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

struct Pool {
    /// `None` if it is for protected buffers.
    family: Option<u32>,
    buffers: BTreeSet<vk::CommandBuffer>,
}

struct Table {
    pools: BTreeMap<PoolKey, Pool>,
    buffers: BTreeMap<vk::CommandBuffer, &'static Buffer>,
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
        TABLE.with(|table| table.buffers.get(&handle).copied()).inspect(|buffer| LATEST.set(Some(buffer)))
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
    TABLE.with(|table| table.pools.insert(pool, Pool { family, buffers: BTreeSet::new() }));
}

pub fn add(device: vk::Device, info: &vk::CommandBufferAllocateInfo, handles: &[vk::CommandBuffer]) {
    let (pool, is_primary) = ((device, info.command_pool), info.level == vk::CommandBufferLevel::PRIMARY);
    TABLE.with(|table| {
        let Some(pool) = table.pools.get_mut(&pool) else { return };
        let family = pool.family.filter(|_| is_primary);
        pool.buffers.extend(handles);
        for handle in handles {
            let buffer = table.spare.pop().unwrap_or_else(|| Box::leak(Box::default()));
            // SAFETY: a spare one is nobody's.
            unsafe { (*buffer.state.get()).family = family };
            buffer.handle.store(handle.as_raw(), Relaxed);
            table.buffers.insert(*handle, buffer);
        }
    });
}

/// They are about to be freed.
pub unsafe fn remove(pool: PoolKey, handles: &[vk::CommandBuffer]) {
    TABLE.with(|table| {
        for handle in handles {
            table.pools.get_mut(&pool).map(|pool| pool.buffers.remove(handle));
            let Some(buffer) = table.buffers.remove(handle) else { continue };
            buffer.handle.store(0, Relaxed);
            // SAFETY: the program has it to itself.
            unsafe { (*buffer.state.get()).recording.begin(false) };
            table.spare.push(buffer);
        }
    });
}

/// It is about to be destroyed, with its buffers.
pub unsafe fn remove_pool(pool: PoolKey) {
    let handles = TABLE.with(|table| Some(Vec::from_iter(table.pools.remove(&pool)?.buffers)));
    // SAFETY: the caller vouches for it.
    unsafe { remove(pool, &handles.unwrap_or_default()) };
}

pub fn pools_of(device: vk::Device) -> Vec<PoolKey> {
    TABLE.with(|table| table.pools.keys().copied().filter(|(owner, _)| *owner == device).collect())
}
