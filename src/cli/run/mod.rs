//! `run`: a program under the probe, and its report.

mod child;
mod observer;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use accel_protocol::Address;

use self::child::Supervisor;
use self::observer::Observer;
use super::explain::Explanation;
use super::frame_flags::FrameFlags;
use super::hardware_flags::HardwareFlags;
use super::outputs::{OutputFlags, check_writable};
use super::probe_flags::ProbeFlags;
use super::receiver_flags::bind;
use crate::explain::Subject;
use crate::hardware::Sampler;
use crate::launcher::{self, ProbeSettings};
use crate::workload::frame_logs::{Backlog, FrameLogs};
use crate::workload::{AllowedPeers, ProcessSampler, Receiver};

#[derive(clap::Args)]
pub struct RunFlags {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    /// Begin a frame at each launch of this kernel [default: the program's marks, else inferred]
    #[arg(long, value_name = "NAME", help_heading = "Report")]
    frame_kernel: Option<String>,

    /// Write a recording, which `explain` turns into the same report
    #[arg(long, value_name = "FILE", help_heading = "Report")]
    record: Option<PathBuf>,

    /// Also take reports here, from programs that bring their own probe, such as Android apps: tcp:127.0.0.1:PORT
    #[arg(long = "probe.listen-address", value_name = "ADDRESS", help_heading = "Probe")]
    listen_addresses: Vec<Address>,

    #[command(flatten)]
    outputs: OutputFlags,

    #[command(flatten)]
    probe: ProbeFlags,

    #[command(flatten)]
    hardware: HardwareFlags,

    #[command(flatten)]
    frames: FrameFlags,
}

pub fn main(flags: RunFlags) -> anyhow::Result<ExitCode> {
    let [program, arguments @ ..] = flags.command.as_slice() else { anyhow::bail!("no program was given") };
    flags.outputs.check()?;
    flags.record.as_deref().map_or(Ok(()), check_writable)?;
    let private = Address::Abstract(format!("accel-exporter-run-{:016x}", fastrand::u64(..)));
    let environment =
        launcher::environment(&ProbeSettings { run_address: Some(private.clone()), ..flags.probe.settings() })?;
    let mut audiences = vec![(vec![bind(&private)?], AllowedPeers::OwnPrograms)];
    if !flags.listen_addresses.is_empty() {
        audiences.push((flags.listen_addresses.iter().map(bind).collect::<Result<_, _>>()?, AllowedPeers::Anyone));
    }

    let mut observer = Observer::new(flags.frame_kernel.clone(), flags.record.as_deref());
    let settings = flags.hardware.settings();
    let follower = ProcessSampler::start(&settings.sysfs, observer.event_sink(), observer.sample_sink())?;
    let sampler = Sampler::start(settings, observer.sample_sink())?;
    let start = |(sockets, audience)| Receiver::start(sockets, audience, follower.clone(), observer.event_sink());
    let receivers = audiences.into_iter().map(start).collect::<Result<Vec<_>, _>>()?;
    let frame_logs = FrameLogs::start(&flags.frames.settings(Backlog::Skip), follower.clone(), observer.event_sink())?;

    let mut supervisor = Supervisor::new()?;
    let status = match Command::new(program).args(arguments).envs(environment).spawn() {
        Ok(child) => {
            observer.begin()?;
            supervisor.wait_for(child)?
        }
        Err(error) => {
            eprintln!("accel-exporter: cannot run {}: {error}", program.display());
            // As a shell has it.
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    drop((receivers, frame_logs, follower, sampler));

    let (timeline, recorded) = observer.finish();
    let connected = !timeline.programs().is_empty();
    let subject = Subject::of_run(timeline);
    let silence = subject
        .program
        .is_none()
        .then(|| flags.frames.why_silent().unwrap_or_else(|| launcher::why_silent(program, connected)));
    let explanation = Explanation::of(subject, silence);
    // Standard error may have gone with the terminal; the files are still wanted.
    let _ = write!(std::io::stderr(), "\n{}", explanation.text);
    let written = flags.outputs.write(explanation.json, explanation.html).and(recorded);
    match written {
        Err(error) if status.success() => return Err(error),
        Err(error) => eprintln!("accel-exporter: {error:#}"),
        Ok(()) => {}
    }
    Ok(child::pass_on(status))
}
