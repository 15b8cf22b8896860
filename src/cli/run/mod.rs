//! `run`: a program under the probe, and its report.

mod child;
pub mod inherited;
mod recording_file;
mod survivors;
mod witness;

use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;

use accel_protocol::Address;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::child::Supervisor;
use super::frame_flags::FrameFlags;
use super::frame_range;
use super::hardware_flags::HardwareFlags;
use super::output_files::is_standard_output;
use super::outputs::{Explanation, OutputFlags};
use super::probe_flags::ProbeFlags;
use super::receiver_flags::bind;
use crate::explain::Note;
use crate::launcher::{self, ProbeSettings};
use crate::model::WallClock;
use crate::pipeline::{LiveInputs, Pipeline};
use crate::vital;
use crate::workload::AllowedPeers;
use crate::workload::frame_logs::Backlog;

#[derive(clap::Args)]
pub struct RunFlags {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    /// Begin a frame at each launch of this kernel, or at every Nth with NAME:N [default: the program's marks, else inferred]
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

impl RunFlags {
    fn check_outputs(&self) -> anyhow::Result<()> {
        let record = self.record.as_deref();
        for (flag, path) in [("--record", record), ("--trace", self.outputs.trace.as_deref())] {
            anyhow::ensure!(
                !path.is_some_and(is_standard_output),
                "{flag} needs a file or a pipe, since standard output is the program's; a file named - is ./-"
            );
        }
        let logs = self.frames.settings(Backlog::Skip).mangohud;
        // Any word of the command may name a file that the program needs.
        let words = self.command.iter().map(Path::new);
        let inputs: Vec<_> = words.chain(logs.iter().map(PathBuf::as_path)).chain(self.hardware.feed()).collect();
        self.outputs.check(record, &inputs)
    }
}

/// Says so, and gives the status that a shell would.
pub fn cannot_run(program: &OsStr, error: &std::io::Error) -> ExitCode {
    let name = program.display();
    let is_here =
        error.kind() == ErrorKind::NotFound && !name.to_string().contains('/') && Path::new(program).is_file();
    let hint = match error.kind() {
        _ if is_here => format!("; for the file in this folder, write ./{name}, or put its interpreter first"),
        ErrorKind::PermissionDenied => "; make it executable, or put its interpreter first".into(),
        _ => String::new(),
    };
    eprintln!("accel-exporter: cannot run {name}: {error}{hint}");
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

pub fn main(flags: RunFlags) -> anyhow::Result<ExitCode> {
    let [program, arguments @ ..] = flags.command.as_slice() else { anyhow::bail!("no program was given") };
    flags.check_outputs()?;
    let private = Address::Abstract(format!("accel-exporter-run-{:016x}", fastrand::u64(..)));
    let settings = ProbeSettings {
        run_address: Some(private.clone()),
        all_ranges: flags.record.is_some(),
        ..flags.probe.settings()
    };
    let environment = launcher::environment(&settings)?;
    let mut probes = vec![(vec![bind(&private)?], AllowedPeers::OwnPrograms)];
    if !flags.listen_addresses.is_empty() {
        probes.push((flags.listen_addresses.iter().map(bind).collect::<Result<_, _>>()?, AllowedPeers::Anyone));
    }

    let trace = flags.outputs.begin_trace()?;
    let pipeline = Pipeline::whole_run(flags.frame_kernel).tracing(trace.as_ref().map(|trace| trace.sink(None)));
    let pipeline = Arc::new(pipeline.starting(WallClock::now(), flags.record.is_some()));
    let (hardware, frame_logs) = (flags.hardware.settings(), flags.frames.settings(Backlog::Skip));
    let collecting = pipeline.collect(LiveInputs { hardware, probes, frame_logs })?;

    let supervisor = Supervisor::new()?;
    let child = match inherited::keep_ignored(Command::new(program).args(arguments).envs(environment)).spawn() {
        Ok(child) => child,
        Err(error) => return Ok(cannot_run(program, &error)),
    };
    // Only now that the program runs is an earlier recording overwritten.
    let recording = flags.record.map(|path| recording_file::start(pipeline.clone(), path)).transpose()?;
    let status = supervisor.wait_for(child)?;
    drop(collecting);

    let connected = pipeline.with_timeline(|timeline| !timeline.programs().is_empty());
    let mut subject = pipeline.finish();
    let recorded = recording.map_or(Ok(()), |finish| finish());
    if subject.program.is_none() {
        let failed = (!status.success())
            .then(|| format!("The program failed ({status}), perhaps before it reached the device."));
        let unheard = flags.listen_addresses.first().filter(|_| !connected).map(|address| {
            format!("No app connected to {address}. docs/android.md has a checklist, under \"If no kernel shows up\".")
        });
        let why = flags.frames.why_silent().unwrap_or_else(|| launcher::why_silent(program, arguments, connected));
        subject.notes.extend(failed.into_iter().chain(unheard).chain([why]).map(Note::Input));
    } else if status.signal().is_some_and(|signal| ![SIGHUP, SIGINT, SIGTERM].contains(&signal)) {
        let note = format!("The program died ({status}), so its last launches may be missing.");
        subject.notes.push(Note::Input(note));
    }
    frame_range::note_if_unused(flags.probe.frame_range.as_deref(), &mut subject);
    subject.notes.extend(survivors::note(&private).map(Note::Input));
    subject.notes.extend(vital::first_death().map(|death| Note::Input(format!("This report has gaps: {death}."))));
    let mut report = subject.explain();
    let untimed = report.kernels.first().filter(|_| report.kernels.iter().all(|kernel| kernel.timed == 0));
    report.notes.extend(untimed.map(|kernel| Note::Input(launcher::why_untimed(&settings, kernel.api))));
    let explanation = Explanation::of(report, subject);
    // Standard error may have gone with the terminal; the files are still wanted.
    let _ = write!(std::io::stderr(), "\n{}", explanation.text());
    let written = flags.outputs.write(&explanation, trace).and(recorded);
    match written {
        Err(error) if status.success() => return Err(error),
        Err(error) => eprintln!("accel-exporter: {error:#}"),
        Ok(()) => {}
    }
    Ok(child::pass_on(status))
}
