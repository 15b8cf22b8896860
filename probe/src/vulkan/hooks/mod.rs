//! The device's functions that the probe stands in front of. All others are the next layer's own, and cost nothing.

mod commands;
mod define;
mod lifetimes;
mod pipelines;
mod queues;
mod waits;

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::LazyLock;

pub fn find(name: &CStr) -> Option<usize> {
    static HOOKS: LazyLock<BTreeMap<&CStr, usize>> = LazyLock::new(|| {
        let groups = [commands::hooks, lifetimes::hooks, pipelines::hooks, queues::hooks, waits::hooks];
        groups.iter().flat_map(|hooks| hooks()).map(|(name, hook)| (name, hook as usize)).collect()
    });
    HOOKS.get(name).copied()
}
