//! The wire formats of a scrape.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_protobuf, prometheus_text, text};
use prometheus_client::registry::Registry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    OpenMetrics,
    Protobuf,
}

/// Runs `write` against an encoder for `format`.
pub fn encode(
    format: Format,
    write: impl Fn(&mut DescriptorEncoder) -> fmt::Result + Send + Sync + 'static,
) -> anyhow::Result<Vec<u8>> {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Writer(write)));
    let mut body = String::new();
    match format {
        Format::Text => prometheus_text::encode(&mut body, &registry)?,
        Format::OpenMetrics => text::encode(&mut body, &registry)?,
        Format::Protobuf => return Ok(prometheus_protobuf::encode_to_vec(&registry)?),
    }
    Ok(body.into_bytes())
}

struct Writer<F>(F);

impl<F> fmt::Debug for Writer<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Writer")
    }
}

impl<F: Fn(&mut DescriptorEncoder) -> fmt::Result + Send + Sync + 'static> Collector for Writer<F> {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        (self.0)(&mut encoder)
    }
}
