//! The flags that `run`, `exec` and `env` share.

use std::path::PathBuf;

use accel_protocol::{Address, Budget, env};

use super::frame_range;
use crate::launcher::ProbeSettings;

#[derive(clap::Args)]
#[command(next_help_heading = "Probe")]
pub struct ProbeFlags {
    /// How many commands a second to time, or `all`. Every command is counted; above this rate a random sample is timed
    #[arg(long, value_name = "N|all", env = env::TIMED_PER_SECOND, default_value_t)]
    timed_per_second: Budget,

    /// Never turn profiling on for a queue: time only those that the program profiles itself
    #[arg(long)]
    no_force_profiling: bool,

    /// How to time CUDA's kernels. `cupti` is exact and sees inside graphs, but slows the program [default: events]
    #[arg(long, value_name = "METHOD", value_parser = ["events", "cupti"], env = env::CUDA_TIMING)]
    cuda_timing: Option<String>,

    /// A frame is each NVTX range or Vulkan debug label whose name starts with this
    #[arg(long, value_name = "PREFIX", value_parser = frame_range::prefix, env = env::FRAME_RANGE)]
    pub frame_range: Option<String>,

    /// The running exporter's --probe.listen-address: @NAME, a path, or tcp:127.0.0.1:PORT [default: @accel-exporter]
    #[arg(long, value_name = "ADDRESS", env = env::ADDRESS)]
    exporter_address: Option<Address>,

    /// Report only to an exporter that runs as one of these users, and so never over TCP [default: any user]
    #[arg(long, value_name = "UID,...", value_delimiter = ',', env = env::TRUSTED_UIDS)]
    trusted_uids: Vec<u32>,

    /// The name to report under [default: the program's, or its script's]
    #[arg(long, value_name = "NAME")]
    app: Option<String>,

    /// Where to unpack the probe's libraries [default: ~/.cache/accel-exporter, or /var/cache/accel-exporter for root]
    #[arg(long, value_name = "DIR")]
    probe_dir: Option<PathBuf>,
}

impl ProbeFlags {
    pub fn settings(&self) -> ProbeSettings {
        ProbeSettings {
            address: self.exporter_address.clone(),
            run_address: None,
            trusted_uids: self.trusted_uids.clone(),
            timed_per_second: self.timed_per_second,
            force_profiling: !self.no_force_profiling,
            cuda_timing: self.cuda_timing.clone(),
            frame_range: self.frame_range.clone(),
            all_ranges: false,
            app: self.app.clone(),
            folder: self.probe_dir.clone(),
        }
    }
}
