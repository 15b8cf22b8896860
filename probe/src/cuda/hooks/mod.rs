//! The functions that the probe stands in front of. Each is known by its export, whose shape never changes.

mod define;
mod launches;
mod lifetimes;
mod lookup;
mod modules;
mod transfers;
mod waits;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

const VARIANTS: [(&str, usize); 3] = [("", 0), ("_ptsz", 1), ("_ptds", 1)];

/// Takes the addresses of the driver's exports, and gives those of the hooks that replace some of them.
pub unsafe fn install(exports: &BTreeMap<&'static str, usize>) -> BTreeMap<&'static str, usize> {
    let groups = [launches::hooks, lifetimes::hooks, lookup::hooks, modules::hooks, transfers::hooks, waits::hooks];
    let mut installed = Vec::new();
    for hook in groups.iter().flat_map(|hooks| hooks()) {
        for (suffix, variant) in VARIANTS {
            if let Some((&name, &real)) = exports.get_key_value(format!("{}{suffix}", hook.name).as_str()) {
                hook.next[variant].store(real, Relaxed);
                installed.push(lookup::Installed {
                    name,
                    real,
                    hook: hook.addresses[variant],
                    per_thread: variant == 1,
                });
            }
        }
    }
    lookup::INSTALLED.get_or_init(|| installed).iter().map(|each| (each.name, each.hook)).collect()
}
