//! A metric's declaration, and the writing of its series.

use std::fmt;

use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

use crate::model::{NO_OWNER, Owner};

#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// In full, as PromQL spells it.
    pub name: &'static str,
    pub kind: MetricType,
    pub labels: &'static [&'static str],
    /// Without the last full stop.
    pub help: &'static str,
}

/// The families under one heading of the reference page.
pub struct Section {
    pub title: &'static str,
    pub families: Vec<Family>,
}

impl Family {
    pub const fn gauge(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { name, kind: MetricType::Gauge, labels, help }
    }

    pub const fn counter(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { name, kind: MetricType::Counter, labels, help }
    }

    pub const fn histogram(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Self {
        Self { name, kind: MetricType::Histogram, labels, help }
    }

    /// Writes a gauge or a counter from label values and numbers.
    pub fn write<L, S>(
        &self,
        encoder: &mut DescriptorEncoder,
        series: impl IntoIterator<Item = (L, f64)>,
    ) -> fmt::Result
    where
        L: AsRef<[S]>,
        S: AsRef<str>,
    {
        self.write_owned(encoder, series.into_iter().map(|(labels, value)| (labels, &NO_OWNER, value)))
    }

    /// The same for the series of apps, whose owners add labels.
    pub fn write_owned<'a, L, S>(
        &self,
        encoder: &mut DescriptorEncoder,
        series: impl IntoIterator<Item = (L, &'a Owner, f64)>,
    ) -> fmt::Result
    where
        L: AsRef<[S]>,
        S: AsRef<str>,
    {
        self.write_with(encoder, series, |encoder, value| {
            // Most values are whole, and those are shorter and far quicker to write as integers.
            let whole = Some(value as u64).filter(|&whole| whole as f64 == value && whole < 1 << f64::MANTISSA_DIGITS);
            match (self.kind, whole) {
                (MetricType::Counter, Some(whole)) => encoder.encode_counter::<NoLabelSet, _, f64>(&whole, None),
                (MetricType::Counter, None) => encoder.encode_counter::<NoLabelSet, _, f64>(&value, None),
                (_, Some(whole)) => encoder.encode_gauge(&whole),
                (_, None) => encoder.encode_gauge(&value),
            }
        })
    }

    /// A family with no series is left out altogether.
    pub fn write_with<'a, L, S, V>(
        &self,
        encoder: &mut DescriptorEncoder,
        series: impl IntoIterator<Item = (L, &'a Owner, V)>,
        write_value: impl Fn(&mut MetricEncoder, V) -> fmt::Result,
    ) -> fmt::Result
    where
        L: AsRef<[S]>,
        S: AsRef<str>,
    {
        let mut series = series.into_iter().peekable();
        if series.peek().is_none() {
            return Ok(());
        }
        let name = self.name.strip_suffix("_total").unwrap_or(self.name);
        let mut family = encoder.encode_descriptor(name, self.help, None, self.kind)?;
        for (values, owner, value) in series {
            if self.labels.is_empty() {
                write_value(&mut family, value)?;
            } else {
                let labels = Labels { names: self.labels, values: values.as_ref(), owner };
                write_value(&mut family.encode_family(&labels)?, value)?;
            }
        }
        Ok(())
    }

    /// Writes a family that has no labels.
    pub fn write_one(&self, encoder: &mut DescriptorEncoder, value: Option<f64>) -> fmt::Result {
        self.write::<_, &str>(encoder, value.map(|value| ([], value)))
    }
}

struct Labels<'a, S> {
    names: &'static [&'static str],
    values: &'a [S],
    owner: &'a Owner,
}

impl<S: AsRef<str>> prometheus_client::encoding::EncodeLabelSet for Labels<'_, S> {
    fn encode(&self, encoder: &mut prometheus_client::encoding::LabelSetEncoder) -> fmt::Result {
        use prometheus_client::encoding::EncodeLabel;
        let own = self.names.iter().copied().zip(self.values.iter().map(AsRef::as_ref));
        own.chain(self.owner.labels()).try_for_each(|pair| pair.encode(encoder.encode_label()))
    }
}
