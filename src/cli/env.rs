//! `accel-exporter env`.

use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use super::env_containers;
use super::probe_flags::ProbeFlags;
use crate::launcher::{self, ProbeSettings};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  env $(accel-exporter env) ./program\n  eval \"$(accel-exporter env --export)\"")]
pub struct EnvFlags {
    /// Print shell commands, with values quoted, for `eval`
    #[arg(long)]
    export: bool,

    /// Print what a container needs instead. --probe-dir is then /var/lib/accel-probe by default
    #[arg(long, conflicts_with = "export")]
    format: Option<ContainerFormat>,

    #[command(flatten)]
    probe: ProbeFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ContainerFormat {
    /// A CDI spec, for Docker and Podman; it also does what `unpack` does. The socket is /run/accel-exporter/probe.sock by default
    Cdi,
    /// The lines for a Kubernetes pod. The socket is probe.sock in --probe-dir by default
    Pod,
}

pub fn main(flags: EnvFlags) -> anyhow::Result<ExitCode> {
    let settings = flags.probe.settings();
    let text = match flags.format {
        Some(ContainerFormat::Cdi) => env_containers::cdi(settings)?.into(),
        Some(ContainerFormat::Pod) => env_containers::pod(settings)?.into(),
        None => lines(&settings, flags.export)?,
    };
    super::output_files::print(text)?;
    Ok(ExitCode::SUCCESS)
}

fn lines(settings: &ProbeSettings, for_a_shell: bool) -> anyhow::Result<Vec<u8>> {
    if !launcher::can_inject() {
        tracing::warn!("this build has no probe for this system: the program must load one as its libOpenCL.so");
    }
    let mut text = Vec::new();
    for (name, value) in launcher::environment(settings)? {
        let (name, value) = (name.as_bytes(), value.as_bytes());
        if for_a_shell {
            text.extend([b"export ".as_slice(), name, b"=", &shlex::bytes::try_quote(value)?, b"\n"].concat());
        } else {
            anyhow::ensure!(!value.contains(&b'\n'), "{} holds a line break; use --export", name.escape_ascii());
            text.extend([name, b"=", value, b"\n"].concat());
        }
    }
    Ok(text)
}
