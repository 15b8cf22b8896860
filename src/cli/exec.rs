//! `exec`: becomes a program that reports to the running exporter. It is a container's command.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use accel_protocol::env::FORCE_PROFILING;

use super::probe_flags::ProbeFlags;
use super::run::{cannot_run, inherited};
use crate::launcher;

#[derive(clap::Args)]
pub struct ExecFlags {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    probe: ProbeFlags,
}

pub fn main(flags: &ExecFlags) -> anyhow::Result<ExitCode> {
    let [program, arguments @ ..] = flags.command.as_slice() else { anyhow::bail!("no program was given") };
    let mut settings = flags.probe.settings();
    // The container's description may have set it, and its flag reads no variable.
    settings.force_profiling &= std::env::var_os(FORCE_PROFILING).is_none_or(|value| value != "0");
    let environment = launcher::environment_for_exec(&settings)?;
    let error = inherited::keep_ignored(Command::new(program).args(arguments).envs(environment)).exec();
    Ok(cannot_run(program, &error))
}
