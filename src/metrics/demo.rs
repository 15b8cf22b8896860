//! The mark of simulated data.

use std::fmt;

use prometheus_client::encoding::DescriptorEncoder;

use super::{Family, Section};

const SIMULATED: Family =
    Family::gauge("accel_simulated", &[], "1 if all readings are simulated, as in the demo; a real host has no series");

pub fn section() -> Section {
    Section { title: "The demo", families: vec![SIMULATED] }
}

pub fn write(simulated: bool, encoder: &mut DescriptorEncoder) -> fmt::Result {
    SIMULATED.write_one(encoder, simulated.then_some(1.0))
}
