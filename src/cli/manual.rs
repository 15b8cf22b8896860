//! Shell completions and manual pages, made from the flags' own definitions.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

#[derive(clap::Args)]
pub struct CompletionsFlags {
    shell: clap_complete::Shell,
}

pub fn completions(flags: &CompletionsFlags, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // Through a buffer, since the library panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    super::output_files::print(script)?;
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct ManualFlags {
    /// Where to write one page for each command
    folder: PathBuf,
}

pub fn manual(ManualFlags { folder }: &ManualFlags, command: clap::Command) -> anyhow::Result<ExitCode> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(command, folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
