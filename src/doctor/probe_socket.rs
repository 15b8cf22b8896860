//! Who receives what this machine's probes send.

use std::io::ErrorKind;

use accel_protocol::Address;

use super::{Diagnosis, Status};
use crate::hardware::Advice;
use crate::workload::Holder;

pub fn examine(address: &Address) -> Diagnosis {
    let mut advice = Vec::new();
    let (status, detail) = match Holder::of(address) {
        Ok(Some(holder)) => {
            advice.push(Advice {
                problem: "any user can take a free socket, and then receives programs' records".into(),
                fix: "if that is not your exporter, stop it; ACCEL_EXPORTER_TRUSTED_UIDS limits whom a probe talks to"
                    .into(),
            });
            (Status::Found, format!("{address} is held by {holder}"))
        }
        Ok(None) => (Status::Off, format!("{address} does not tell who holds it")),
        Err(error) if matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound) => {
            (Status::Absent, format!("no exporter listens on {address}; `run` needs none"))
        }
        Err(error) => (Status::Failed, format!("{address} takes no connection: {error}")),
    };
    Diagnosis { name: "probe socket", status, details: vec![detail], advice }
}
