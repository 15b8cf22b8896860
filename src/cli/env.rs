//! `accel-exporter env`.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use super::probe_flags::ProbeFlags;
use crate::launcher;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  env $(accel-exporter env) ./program\n  eval \"$(accel-exporter env --export)\"")]
pub struct EnvFlags {
    /// Print shell commands, with values quoted, for `eval`
    #[arg(long)]
    export: bool,

    #[command(flatten)]
    probe: ProbeFlags,
}

pub fn main(flags: EnvFlags) -> anyhow::Result<ExitCode> {
    if !launcher::can_inject() {
        tracing::warn!("this build has no probe for this system: the program must load one as its libOpenCL.so");
    }
    let mut text = Vec::new();
    for (name, value) in launcher::environment(&flags.probe.settings())? {
        let (name, value) = (name.as_bytes(), value.as_bytes());
        if flags.export {
            text.extend([b"export ".as_slice(), name, b"=", &shlex::bytes::try_quote(value)?, b"\n"].concat());
        } else {
            anyhow::ensure!(!value.contains(&b'\n'), "{} holds a line break; use --export", name.escape_ascii());
            text.extend([name, b"=", value, b"\n"].concat());
        }
    }
    std::io::stdout().write_all(&text)?;
    Ok(ExitCode::SUCCESS)
}
