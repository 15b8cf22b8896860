//! Sampling, on fixture hosts.

mod android;
mod captures;
mod doctor;
mod faults;
mod fdinfo;
mod golden;
mod idle;
mod lookalikes;
mod no_harm;
mod nvml;
mod nvml_health;
mod parsers;
mod sleep;
mod vendor_access;
mod x86;

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{CWD, Mode};

use crate::support::{FixtureHost, binary};

/// Puts a pipe with no writer in a file's place: opening it blocks for ever.
fn block(host: &FixtureHost, file: &str) {
    rustix::fs::mkfifoat(CWD, host.path("pipe"), Mode::RWXU).unwrap();
    std::fs::rename(host.path("pipe"), host.path(file)).unwrap();
}

fn set_mode(host: &FixtureHost, path: &str, mode: u32) {
    std::fs::set_permissions(host.path(path), PermissionsExt::from_mode(mode)).unwrap();
}

/// The binary, bound by file modes even if the tests run as root. It may own the files.
fn unprivileged(host: &FixtureHost) -> Command {
    let command = binary();
    if !rustix::process::geteuid().is_root() {
        return command;
    }
    // A copy, since the build folder may be closed to others. `cp` leaves this process with no descriptor to it.
    let copy = host.path("exporter");
    assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_accel-exporter")).arg(&copy).status().unwrap().success());
    set_mode(host, "", 0o755);
    let mut as_nobody =
        Command::new(if command.get_args().len() == 0 { copy.as_os_str() } else { command.get_program() });
    as_nobody.args(command.get_args().map(|_| &copy)).uid(65534).gid(65534);
    as_nobody
}
