//! A frame ends with each present to one swapchain: of several, the one that is presented to most often.

use std::collections::BTreeMap;

use accel_protocol::Message;
use ash::vk;

use crate::core::lock::Lock;
use crate::core::{lifecycle, outbox};
use crate::os::clock;

/// Another swapchain takes over once it has had this many presents in a row.
const TAKES_OVER_AFTER: u32 = 4;

pub type Key = (vk::Device, vk::SwapchainKHR);

struct Swapchain {
    mode: vk::PresentModeKHR,
    /// Since the followed one's last.
    presents: u32,
}

struct Swapchains {
    all: BTreeMap<Key, Swapchain>,
    followed: Option<Key>,
    has_begun: bool,
}

static SWAPCHAINS: Lock<Swapchains> = Lock::new(Swapchains { all: BTreeMap::new(), followed: None, has_begun: false });

pub fn add(key: Key, info: &vk::SwapchainCreateInfoKHR) {
    SWAPCHAINS.with(|Swapchains { all, followed, .. }| {
        all.insert(key, Swapchain { mode: info.present_mode, presents: 0 });
        followed.take_if(|followed| *followed == (key.0, info.old_swapchain));
    });
}

pub fn remove(goes: impl Fn(&Key) -> bool) {
    SWAPCHAINS.with(|Swapchains { all, followed, .. }| {
        all.retain(|key, _| !goes(key));
        followed.take_if(|followed| goes(followed));
    });
}

/// The first frame has no present before it, and so begins with the first image.
pub fn note_acquire(key: Key) {
    let first = SWAPCHAINS.with(|swapchains| {
        let is_first = !std::mem::replace(&mut swapchains.has_begun, true);
        is_first.then(|| Some(swapchains.all.get(&key)?.mode))?
    });
    first.inspect(|mode| send(clock::monotonic(), *mode));
}

/// `mode` is given if the present changes it.
pub fn note_present(at: u64, presented: impl Iterator<Item = (Key, Option<vk::PresentModeKHR>)>) {
    let mode = SWAPCHAINS.with(|Swapchains { all, followed, .. }| {
        let mut ends_a_frame = None;
        for (key, mode) in presented {
            let Some(swapchain) = all.get_mut(&key) else { continue };
            (swapchain.mode, swapchain.presents) = (mode.unwrap_or(swapchain.mode), swapchain.presents + 1);
            if followed.is_none_or(|followed| followed == key) || swapchain.presents >= TAKES_OVER_AFTER {
                (*followed, ends_a_frame) = (Some(key), Some(swapchain.mode));
            }
        }
        ends_a_frame.inspect(|_| all.values_mut().for_each(|swapchain| swapchain.presents = 0))
    });
    mode.inspect(|mode| send(at, *mode));
}

fn send(at: u64, mode: vk::PresentModeKHR) {
    lifecycle::start();
    let vsync = matches!(mode, vk::PresentModeKHR::FIFO | vk::PresentModeKHR::FIFO_RELAXED);
    outbox::send_or_count(Message::Present { at, vsync });
}
