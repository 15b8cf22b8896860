//! The folder that brings the probe into containers, which mount it read-only at the path that it has on the host.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::unpack::{self, CURRENT, Unpacked};
use super::{ProbeSettings, apis, variables};

/// Not under `/run`, which is mounted noexec on most hosts.
pub const USUAL_FOLDER: &str = "/var/lib/accel-probe";
const PROGRAM: &str = "accel-exporter";
/// A container's variables replace its image's, and images depend on these.
const LEFT_TO_THE_IMAGE: [&str; 3] = ["LD_LIBRARY_PATH", apis::PRELOAD, "ASAN_OPTIONS"];

pub struct Volume(pub PathBuf);

impl Volume {
    /// A copy of this program, for `exec`.
    pub fn program(&self) -> PathBuf {
        self.0.join(PROGRAM)
    }

    /// Earlier releases' libraries stay, since running programs may still open them.
    pub fn fill(&self) -> anyhow::Result<()> {
        anyhow::ensure!(unpack::can_inject(), "this build has no probe for this system");
        let Unpacked { folder, .. } = unpack::unpack(Some(&self.0))?;
        let (volume, name) = folder.parent().zip(folder.file_name()).context("the probe has no folder")?;
        let write = || {
            tempfile::Builder::new().make_in(volume, |link| symlink(name, link))?.persist(volume.join(CURRENT))?;
            unpack::install(volume, PROGRAM, &std::fs::read(std::env::current_exe()?)?)
        };
        write().with_context(|| format!("cannot write in {}", volume.display()))
    }

    /// For a container's own description. They name no release, and nothing of this process's environment.
    pub fn environment(&self, settings: &ProbeSettings) -> anyhow::Result<Vec<(OsString, OsString)>> {
        let current = Unpacked { folder: self.0.join(CURRENT), drop_ins: Vec::new() };
        let mut variables = variables(settings, Some(current), |_| None)?;
        variables.retain(|(name, _)| !LEFT_TO_THE_IMAGE.iter().any(|left| name == left));
        Ok(variables)
    }
}

/// Like [`super::environment`], where nothing may be writable. A program is never kept from starting for want of a probe.
pub fn environment_for_exec(settings: &ProbeSettings) -> anyhow::Result<Vec<(OsString, OsString)>> {
    let own = std::env::current_exe().ok().filter(|_| settings.folder.is_none());
    // It needs no check: whoever can replace the libraries there could have replaced this program.
    let beside = own.as_deref().and_then(Path::parent).and_then(unpack::find_in);
    let unpacked = match beside {
        Some((whole, None)) => Some(whole),
        _ if !unpack::can_inject() => None,
        partial => unpack::unpack(settings.folder.as_deref()).map(Some).unwrap_or_else(|error| {
            match &partial {
                Some((_, Some(driver))) => tracing::warn!(
                    "the program's use of {} is not timed: the volume was filled for another driver, or none, and {error:#}",
                    driver.display()
                ),
                _ => tracing::warn!("the program is not timed: {error:#}"),
            }
            partial.map(|(unpacked, _)| unpacked)
        }),
    };
    variables(settings, unpacked, |name| std::env::var_os(name))
}
