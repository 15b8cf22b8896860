//! Where the exporter listens for probes.

use std::io::ErrorKind;

use accel_protocol::Address;
use anyhow::Context;

use crate::workload::{Holder, Socket};

#[derive(clap::Args)]
#[command(next_help_heading = "Programs")]
pub struct ReceiverFlags {
    /// Where programs report to: @NAME, a socket's path, or tcp:127.0.0.1:PORT; may be repeated [default: @accel-exporter]
    #[arg(long = "probe.listen-address", value_name = "ADDRESS", env = accel_protocol::env::ADDRESS)]
    addresses: Vec<Address>,

    /// Begin a frame at each launch of this kernel, or at every Nth with NAME:N, in programs that have it [default: inferred]
    #[arg(long, value_name = "NAME")]
    pub frame_kernel: Option<String>,
}

impl ReceiverFlags {
    pub fn bind(&self) -> anyhow::Result<Vec<Socket>> {
        if !self.addresses.is_empty() {
            return self.addresses.iter().map(bind).collect();
        }
        match bind(&Address::default()) {
            // A second exporter on one host can still serve the hardware.
            Err(error)
                if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::AddrInUse) =>
            {
                let holder = Holder::of(&Address::default()).ok().flatten();
                let holder = holder.map_or("whatever holds it".into(), |holder| holder.to_string());
                tracing::warn!("{error:#}; until it is free, programs report to {holder}");
                Ok(vec![Socket::awaiting(Address::default())])
            }
            socket => Ok(vec![socket?]),
        }
    }
}

pub fn bind(address: &Address) -> anyhow::Result<Socket> {
    Socket::bind(address)
        .with_context(|| format!("cannot listen for probes on {address} (choose another with --probe.listen-address)"))
}
