//! Finds the process that a log's frames belong to, so that its threads can be followed.

use std::path::Path;

use procfs::process::{FDTarget, MMapPath, Process, all_processes};

/// No row names it, but it has MangoHud loaded and keeps the log open.
pub fn writing(log: &Path) -> Option<i32> {
    let log = log.canonicalize().ok()?;
    let is_log = |target: &FDTarget| matches!(target, FDTarget::Path(path) if *path == log);
    let has_log_open =
        |process: &Process| process.fd().is_ok_and(|files| files.flatten().any(|file| is_log(&file.target)));
    let is_mangohud =
        |path: &MMapPath| matches!(path, MMapPath::Path(path) if path.to_string_lossy().contains("/libMangoHud"));
    let has_mangohud =
        |process: &Process| process.maps().is_ok_and(|maps| maps.iter().any(|map| is_mangohud(&map.pathname)));
    all_processes()
        .ok()?
        .flatten()
        .find(|process| has_log_open(process) && has_mangohud(process))
        .map(|process| process.pid)
}

/// False if the dump came from another machine, as through a `dumpsys` that calls adb.
pub fn is_package(pid: i32, package: &str) -> bool {
    Process::new(pid)
        .and_then(|process| process.cmdline())
        .is_ok_and(|words| words.first().is_some_and(|name| name == package))
}
