//! Puts the probe into a program, by way of its environment.

mod apis;
mod drop_in;
mod platforms;
mod silence;
mod unpack;
mod volume;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub use accel_protocol::Budget;
use accel_protocol::{Address, env};
use anyhow::Context;
use apis::PRELOAD;
pub use apis::cuda_driver;
pub use silence::{why_silent, why_untimed};
use unpack::Unpacked;
pub use unpack::can_inject;
pub use volume::{USUAL_FOLDER, Volume, environment_for_exec};

#[derive(Clone, Debug)]
pub struct ProbeSettings {
    /// The running exporter; `None` leaves it to the program's environment, and so to the default.
    pub address: Option<Address>,
    pub run_address: Option<Address>,
    /// Who may run that exporter; empty leaves it to the program's environment.
    pub trusted_uids: Vec<u32>,
    pub timed_per_second: Budget,
    pub force_profiling: bool,
    pub cuda_timing: Option<String>,
    /// The prefix of the ranges that are frames.
    pub frame_range: Option<String>,
    /// Whether other ranges are wanted too.
    pub all_ranges: bool,
    /// The name to report under, instead of the program's.
    pub app: Option<String>,
    /// Where to unpack the probe, instead of the user's cache.
    pub folder: Option<PathBuf>,
}

impl Default for ProbeSettings {
    fn default() -> Self {
        Self {
            address: None,
            run_address: None,
            trusted_uids: Vec::new(),
            timed_per_second: Budget::default(),
            force_profiling: true,
            cuda_timing: None,
            frame_range: None,
            all_ranges: false,
            app: None,
            folder: None,
        }
    }
}

/// The variables to set, on top of this process's own, for a program and its children to report.
pub fn environment(settings: &ProbeSettings) -> anyhow::Result<Vec<(OsString, OsString)>> {
    let folder = can_inject().then(|| unpack::unpack(settings.folder.as_deref())).transpose()?;
    variables(settings, folder, |name| std::env::var_os(name))
}

fn variables(
    settings: &ProbeSettings,
    folder: Option<Unpacked>,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> anyhow::Result<Vec<(OsString, OsString)>> {
    let mut variables = folder.as_ref().map(|folder| injection(folder, &inherited)).unwrap_or_default();
    // Only when asked, since libraries do more work once somebody listens.
    let wants_ranges = settings.frame_range.is_some() || settings.all_ranges;
    let is_free = |name: &&str| inherited(name).is_none_or(|set| set.is_empty() || unpack::is_ours(Path::new(&set)));
    let probe = folder.filter(|_| wants_ranges).map(|unpacked| unpacked.folder.join(apis::PROBE).into());
    variables.extend(Some(apis::RANGES).filter(is_free).zip(probe));
    variables.extend(settings.all_ranges.then(|| (env::ALL_RANGES, "1".into())));
    // Paths are made absolute, since the program may work in another folder.
    for (name, address) in [(env::ADDRESS, &settings.address), (env::RUN_ADDRESS, &settings.run_address)] {
        match address {
            Some(Address::Path(path)) => {
                variables.push((name, std::path::absolute(path).context("cannot resolve the socket's path")?.into()));
            }
            Some(address) => variables.push((name, address.to_string().into())),
            None => {}
        }
    }
    let driver = inherited(env::CUDA_LIBRARY).filter(|path| Path::new(path).is_relative());
    variables.extend(driver.and_then(|path| Some((env::CUDA_LIBRARY, std::path::absolute(path).ok()?.into()))));
    let uids: Vec<_> = settings.trusted_uids.iter().map(u32::to_string).collect();
    variables.extend((!uids.is_empty()).then(|| (env::TRUSTED_UIDS, uids.join(",").into())));
    let texts = [
        (env::APP, &settings.app),
        (env::CUDA_TIMING, &settings.cuda_timing),
        (env::FRAME_RANGE, &settings.frame_range),
    ];
    variables.extend(texts.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?.into()))));
    variables.push((env::TIMED_PER_SECOND, settings.timed_per_second.to_string().into()));
    variables.push((env::FORCE_PROFILING, u8::from(settings.force_profiling).to_string().into()));
    Ok(variables.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

fn injection(
    Unpacked { folder, drop_ins }: &Unpacked,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    let linkers = platforms::for_the_linker(folder);
    let path = |name, file| if name == PRELOAD { linkers.join(file) } else { folder.join(file) };
    let files = apis::ALL.iter().flat_map(|api| api.variables).map(|(name, file)| (*name, path(*name, file).into()));
    let searched: Vec<_> =
        drop_ins.iter().map(|name| linkers.join(name)).chain([linkers.clone()]).map(OsString::from).collect();
    // The first leads to every drop-in. Without the second, AddressSanitizer stops at any preloaded library.
    let common =
        [("LD_LIBRARY_PATH", searched.join(OsStr::new(":"))), ("ASAN_OPTIONS", "verify_asan_link_order=0".into())];
    let ours_first = |(name, ours)| {
        let separators: &[u8] = if name == PRELOAD { b": " } else { b":" };
        let default = apis::ALL.iter().flat_map(|api| api.defaults).find(|(own, _)| *own == name);
        let list = inherited(name).filter(|list| !list.is_empty()).or(default.map(|(_, list)| list.into()));
        (name, prepend(ours, &list.unwrap_or_default(), separators))
    };
    files.chain(common).map(ours_first).collect()
}

/// Leaves out what an enclosing `run` or `env` added, also of another version.
fn prepend(ours: OsString, list: &OsStr, separators: &[u8]) -> OsString {
    let is_foreign = |entry: &&[u8]| *entry != ours.as_bytes() && !unpack::is_ours(Path::new(OsStr::from_bytes(entry)));
    // An empty entry in a search path means the working folder, so one is neither added nor taken away.
    let entries = list.as_bytes().split(|byte| separators.contains(byte)).filter(|_| !list.is_empty());
    let all: Vec<_> = std::iter::once(ours.as_bytes()).chain(entries.filter(is_foreign)).collect();
    OsString::from_vec(all.join(&b':'))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::ffi::OsString;

    use super::{Unpacked, injection};

    fn inject(folder: &str, inherited: &HashMap<&'static str, OsString>) -> HashMap<&'static str, OsString> {
        let unpacked = Unpacked { folder: folder.into(), drop_ins: vec!["driver-2".into()] };
        injection(&unpacked, |name| inherited.get(name).cloned()).into_iter().collect()
    }

    #[test]
    fn the_users_entries_stay_behind_ours() {
        let inherited = [("LD_PRELOAD", "a.so b.so"), ("LD_LIBRARY_PATH", "/my libs:"), ("OPENCL_LAYERS", "")];
        let variables = inject("/c/accel-probe-1", &inherited.map(|(name, value)| (name, value.into())).into());
        assert_eq!(variables["LD_PRELOAD"], "/c/accel-probe-1/$PLATFORM/libaccel_preload.so:a.so:b.so");
        assert_eq!(
            variables["LD_LIBRARY_PATH"],
            "/c/accel-probe-1/$PLATFORM/driver-2:/c/accel-probe-1/$PLATFORM:/my libs:"
        );
        assert_eq!(variables["OPENCL_LAYERS"], "/c/accel-probe-1/libaccel_probe.so");
        assert_eq!(variables["XDG_CONFIG_DIRS"], "/c/accel-probe-1/xdg:/etc/xdg");
    }

    #[test]
    fn nesting_leaves_one_probe() {
        let user = HashMap::from([("OPENCL_LAYERS", "other.so".into()), ("ASAN_OPTIONS", "verbosity=1".into())]);
        let inner = "/c/accel-probe-0123456789abcdef";
        assert_eq!(inject(inner, &inject("/d/accel-probe-fedcba9876543210", &user)), inject(inner, &user));
    }
}
