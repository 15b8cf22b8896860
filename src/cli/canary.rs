//! The canary's flags, and the hidden command that its process runs.

use std::process::ExitCode;
use std::time::Duration;

use accel_protocol::Address;
use anyhow::Context;

use crate::canary::{self, CanarySettings};
use crate::model::Sample;

#[derive(clap::Args)]
#[command(next_help_heading = "Canary")]
pub struct CanaryFlags {
    /// Time a small fixed kernel on each OpenCL device, from a child process, as app `accel-canary`. Keeps devices awake [default: off]
    #[arg(long = "collector.canary", overrides_with = "no_canary")]
    canary: bool,

    #[arg(long = "no-collector.canary", hide = true)]
    no_canary: bool,

    /// Time between the canary's launches
    #[arg(long = "collector.canary.interval", value_name = "DURATION", default_value = "2s", value_parser = duration)]
    canary_interval: Duration,

    /// How long a device may give no answer before it counts as hung; as long again, and the canary is restarted
    #[arg(long = "collector.canary.timeout", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    canary_timeout: Duration,
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let allowed = Duration::from_millis(10)..=Duration::from_secs(300);
    allowed.contains(&duration).then_some(duration).ok_or_else(|| "must be from 10ms to 5m".into())
}

impl CanaryFlags {
    pub fn start(&self, address: Option<&Address>, sink: impl Fn(&Sample) + Send + 'static) -> anyhow::Result<()> {
        if !self.canary {
            return Ok(());
        }
        let address = address.context("the canary has no socket to report to: give --probe.listen-address")?;
        canary::start(CanarySettings { interval: self.canary_interval, timeout: self.canary_timeout }, address, sink)
    }
}

#[derive(clap::Args)]
pub struct ChildFlags {
    #[arg(value_parser = duration)]
    interval: Duration,
}

pub fn child(flags: &ChildFlags) -> anyhow::Result<ExitCode> {
    canary::child::main(flags.interval).map(|()| ExitCode::SUCCESS)
}
