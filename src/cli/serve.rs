//! The default command: serve metrics until told to stop.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::ArgPredicate;

use super::canary::CanaryFlags;
use super::frame_flags::FrameFlags;
use super::hardware_flags::{self, HardwareFlags};
use super::incident_flags::IncidentFlags;
use super::receiver_flags::ReceiverFlags;
use crate::descriptors;
use crate::exporter::Exporter;
use crate::hardware::HardwareSettings;
use crate::pipeline::{LiveInputs, Pipeline};
use crate::web::{ListenAddress, Server, TelemetryPath};
use crate::workload::AllowedPeers;
use crate::workload::frame_logs::Backlog;

#[derive(clap::Args)]
pub struct ServeFlags {
    #[command(flatten)]
    web: WebFlags,

    #[command(flatten)]
    receiver: ReceiverFlags,

    /// Label each app's series with its namespace, pod, container and hpc_job, where those are known
    #[arg(long, help_heading = "Programs")]
    workload_labels: bool,

    #[command(flatten)]
    incidents: IncidentFlags,

    /// Time between samples while no program reports; a --sample-interval that is given holds then too
    // Before `hardware`, or clap takes that flag's default for a given value.
    #[arg(long, value_name = "DURATION", value_parser = hardware_flags::interval, help_heading = "Hardware")]
    #[arg(default_value = humantime::format_duration(HardwareSettings::IDLE_INTERVAL).to_string())]
    #[arg(default_value_if("sample_interval", ArgPredicate::IsPresent, "1ms"))]
    idle_sample_interval: Duration,

    #[command(flatten)]
    hardware: HardwareFlags,

    #[command(flatten)]
    frames: FrameFlags,

    #[command(flatten)]
    canary: CanaryFlags,
}

impl ServeFlags {
    fn settings(&self) -> HardwareSettings {
        HardwareSettings { idle_interval: self.idle_sample_interval, ..self.hardware.settings() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Web")]
pub struct WebFlags {
    /// Where to serve: :PORT for every interface, HOST:PORT or [IPV6]:PORT. Repeat it for several
    #[arg(long = "web.listen-address", value_name = "ADDRESS", default_value = ":21946")]
    listen_addresses: Vec<ListenAddress>,

    /// TLS and passwords, in the format of the Prometheus exporter toolkit
    #[arg(long = "web.config.file", value_name = "FILE")]
    config_file: Option<PathBuf>,

    /// The path of the metrics
    #[arg(long = "web.telemetry-path", value_name = "PATH", default_value = "/metrics")]
    telemetry_path: TelemetryPath,
}

impl WebFlags {
    /// Call it before starting anything else, so that a busy port is the only thing reported.
    pub fn bind(&self) -> anyhow::Result<Server> {
        Server::bind(&self.listen_addresses, self.config_file.as_deref(), self.telemetry_path.clone())
    }
}

pub fn main(flags: ServeFlags) -> anyhow::Result<ExitCode> {
    descriptors::raise_limit();
    crate::allocator::limit_free_memory();
    let hardware = flags.settings();
    signal_hook::flag::register(signal_hook::consts::SIGUSR1, hardware.nvml_release.requested.clone())?;
    let server = flags.web.bind()?;
    let sockets = flags.receiver.bind()?;
    let bound = || sockets.iter().filter(|socket| socket.fd().is_some());
    bound().for_each(|socket| tracing::info!("programs report to {}", socket.address()));
    let exporter =
        Exporter::start(Pipeline::live(flags.receiver.frame_kernel).labelling_owners(flags.workload_labels))?;
    let _keeping = flags.incidents.start(&exporter)?;
    let first_address = bound().next().map(|socket| socket.address().clone());
    // Only the default address is ever awaited, and it comes alone.
    let _ = sockets.first().map(|socket| exporter.probe_listening.set(socket.listening()));
    let _ = exporter.ti_goal.set(hardware.ti.goal.clone());
    let _collecting = exporter.pipeline.collect(LiveInputs {
        hardware,
        probes: vec![(sockets, AllowedPeers::Anyone)],
        frame_logs: flags.frames.settings(Backlog::Count),
    })?;
    flags.canary.start(first_address.as_ref(), exporter.pipeline.sample_sink())?;
    exporter.set_ready();
    server.run(exporter)?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::ServeFlags;

    #[test]
    fn a_sample_interval_that_is_given_holds_on_an_idle_machine() {
        let idle = |line: &str| {
            let matches = ServeFlags::augment_args(Command::new("").no_binary_name(true))
                .get_matches_from(line.split_whitespace());
            ServeFlags::from_arg_matches(&matches).unwrap().settings().interval_now().as_millis()
        };
        let lines =
            ["", "--sample-interval=100ms", "--sample-interval=1s", "--sample-interval=10ms --idle-sample-interval=2s"];
        assert_eq!(lines.map(idle), [250, 100, 1000, 2000]);
    }
}
