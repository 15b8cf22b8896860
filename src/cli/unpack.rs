//! `unpack`: fills the folder that containers mount.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::launcher::{USUAL_FOLDER, Volume};

#[derive(clap::Args)]
pub struct UnpackFlags {
    /// The folder. Containers mount it at the same path
    #[arg(long, value_name = "DIR", default_value = USUAL_FOLDER)]
    probe_dir: PathBuf,
}

pub fn main(flags: UnpackFlags) -> anyhow::Result<ExitCode> {
    Volume(flags.probe_dir).fill().map(|()| ExitCode::SUCCESS)
}
