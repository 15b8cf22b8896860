//! The running exporter: inputs go in, scrapes and reports come out.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use prometheus_client::encoding::DescriptorEncoder;

use crate::hardware::Sample;
use crate::metrics::{self, Format};
use crate::timeline::Current;
use crate::units::Time;

#[derive(Default)]
pub struct Exporter {
    ready: AtomicBool,
    current: Mutex<Current>,
}

impl Exporter {
    pub fn take_sample(&self, sample: &Sample) {
        self.current.lock().apply(sample);
    }

    /// Says that every source has had its first go.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Release);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// `extra` writes the caller's own families.
    pub fn scrape(
        self: &Arc<Self>,
        format: Format,
        extra: impl Fn(&mut DescriptorEncoder) -> fmt::Result + Send + Sync + 'static,
    ) -> anyhow::Result<Vec<u8>> {
        let exporter = self.clone();
        metrics::encode(format, move |encoder| {
            metrics::hardware::write(&exporter.current.lock(), Time::now(), encoder)?;
            metrics::limits::write(encoder)?;
            extra(encoder)
        })
    }
}
