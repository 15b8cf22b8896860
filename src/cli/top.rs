//! `top`: a live view of an exporter, or of this host if it has none.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::frame_flags::FrameFlags;
use super::hardware_flags::HardwareFlags;
use super::receiver_flags::ReceiverFlags;
use crate::exporter::Exporter;
use crate::pipeline::{LiveInputs, Pipeline};
use crate::status::StatusReader;
use crate::top::{self, Client, Credentials, Update};
use crate::workload::AllowedPeers;
use crate::workload::frame_logs::Backlog;

/// A load needs a few samples.
const FIRST_SAMPLES: Duration = Duration::from_millis(600);

#[derive(clap::Args)]
pub struct TopFlags {
    /// The exporter to show: HOST, HOST:PORT, or an http or https URL [default: this host's, or with none the host itself]
    #[arg(long)]
    url: Option<String>,

    /// Where this host's exporter, or that of a bare HOST, would listen
    #[arg(long, default_value_t = 21946)]
    port: u16,

    /// For an exporter that has passwords
    #[arg(long, value_name = "NAME", requires = "password_file")]
    user: Option<String>,

    /// Holds that user's password
    #[arg(long, value_name = "FILE", requires = "user")]
    password_file: Option<PathBuf>,

    /// The authority that signed the exporter's certificate, as PEM [default: the system's]
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_file: Option<PathBuf>,

    /// For an exporter that wants a client certificate
    #[arg(long, value_name = "FILE", requires_all = ["url", "key_file"])]
    cert_file: Option<PathBuf>,

    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,

    #[command(flatten)]
    receiver: ReceiverFlags,

    #[command(flatten)]
    hardware: HardwareFlags,

    #[command(flatten)]
    frames: FrameFlags,
}

/// Stands in for an exporter, with no HTTP.
struct ThisHost {
    exporter: Arc<Exporter>,
    reader: StatusReader,
    origin: &'static str,
    _collecting: Box<dyn Send>,
}

pub fn main(flags: TopFlags) -> Result<ExitCode> {
    let client = Client::new(flags.url.as_deref().unwrap_or("127.0.0.1"), flags.port, &flags.credentials()?)?;
    let mut this_host = None;
    // An exporter that has been seen may be restarting, and would find its socket taken.
    let mut may_stand_in = flags.url.is_none();
    let mut fetch = move || {
        // One that wants TLS or a password needs the programs' socket all the same.
        if let Some(answer) = client.fetch().transpose() {
            (this_host, may_stand_in) = (None, false);
            return Ok(Update { status: answer?, origin: client.url.clone() });
        }
        if may_stand_in && this_host.is_none() {
            this_host = Some(ThisHost::start(&flags)?);
        }
        let ThisHost { exporter, reader, origin, .. } = this_host
            .as_mut()
            .with_context(|| format!("no exporter answers at {}; start one there, or check --url", client.url))?;
        Ok(Update { status: reader.read(exporter), origin: origin.to_string() })
    };
    let first = fetch()?;
    if std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb") {
        top::run(first, fetch)?;
    } else {
        super::output_files::print(top::snapshot(&first))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl TopFlags {
    fn credentials(&self) -> Result<Credentials> {
        let read =
            |path: &PathBuf| std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
        let password = self.password_file.as_ref().map(read).transpose()?;
        Ok(Credentials {
            user_and_password: self.user.clone().zip(password.map(|text| text.trim_end_matches(['\r', '\n']).into())),
            ca_file: self.ca_file.clone(),
            cert_and_key_files: self.cert_file.clone().zip(self.key_file.clone()),
        })
    }
}

impl ThisHost {
    fn start(flags: &TopFlags) -> Result<Self> {
        let exporter = Exporter::start(Pipeline::live(flags.receiver.frame_kernel.clone()))?;
        // Whoever holds the socket keeps it, even through a restart.
        let sockets: Vec<_> = flags.receiver.bind()?.into_iter().filter(|socket| socket.fd().is_some()).collect();
        let origin = if sockets.is_empty() {
            "hardware only; programs report elsewhere: try --port or --url"
        } else {
            "read directly, as no exporter runs"
        };
        let collecting = exporter.pipeline.collect(LiveInputs {
            hardware: flags.hardware.settings(),
            probes: vec![(sockets, AllowedPeers::Anyone)],
            frame_logs: flags.frames.settings(Backlog::Count),
        })?;
        std::thread::sleep(FIRST_SAMPLES);
        Ok(Self { exporter, reader: StatusReader::default(), origin, _collecting: Box::new(collecting) })
    }
}
