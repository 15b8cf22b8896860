//! How often input was refused.

use std::fmt;

use prometheus_client::encoding::DescriptorEncoder;

use super::{Family, Section};
use crate::limits::Limit;

const REFUSALS: Family =
    Family::counter("accel_limit_refusals_total", &["limit"], "Connections, records and series refused by a limit");

pub fn section() -> Section {
    Section { title: "Limits", families: vec![REFUSALS] }
}

pub fn write(encoder: &mut DescriptorEncoder) -> fmt::Result {
    REFUSALS.write(encoder, Limit::ALL.iter().map(|limit| ([limit.name()], limit.refusals() as f64)))
}
