//! Whether probes can reach the exporter.

use std::fmt;

use prometheus_client::encoding::DescriptorEncoder;

use super::{Family, Section};

const LISTENING: Family = Family::gauge(
    "accel_probe_listening",
    &[],
    "1 if the exporter has the probes' socket, 0 while another process holds it",
);

pub fn section() -> Section {
    Section { title: "The probes' socket", families: vec![LISTENING] }
}

pub fn write(listening: Option<bool>, encoder: &mut DescriptorEncoder) -> fmt::Result {
    LISTENING.write_one(encoder, listening.map(f64::from))
}
