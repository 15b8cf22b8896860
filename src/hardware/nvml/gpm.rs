//! GPU performance monitoring, from Hopper on: how active each unit was between two samples, and the links' traffic.

use std::time::{Duration, Instant};

use nvml_wrapper::enums::gpm::GpmMetricId as Metric;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::gpm::gpm_metrics_get;
use nvml_wrapper::{Device, GpmSample};

use super::cached::Cached;
use crate::hardware::Host;
use crate::model::quantities::{DEVICE_ACTIVITY, DEVICE_LINK_BYTES};
use crate::model::units::{Bytes, Ratio};
use crate::model::{Readings, Time};

/// NVML wants samples over 100 ms apart, and each takes 0.5 ms.
const PERIOD: Duration = Duration::from_millis(500);
/// In percent.
const UNITS: [(Metric, &str); 8] = [
    (Metric::GraphicsUtil, "graphics"),
    (Metric::SmUtil, "sm"),
    (Metric::SmOccupancy, "occupancy"),
    (Metric::AnyTensorUtil, "tensor"),
    (Metric::DramBwUtil, "dram"),
    (Metric::Fp64Util, "fp64"),
    (Metric::Fp32Util, "fp32"),
    (Metric::Fp16Util, "fp16"),
];
/// In MiB a second.
const LINKS: [(Metric, &str, &str); 4] = [
    (Metric::PcieTxPerSec, "pcie", "transmit"),
    (Metric::PcieRxPerSec, "pcie", "receive"),
    (Metric::NvlinkTotalTxPerSec, "nvlink", "transmit"),
    (Metric::NvlinkTotalRxPerSec, "nvlink", "receive"),
];
const MEBIBYTE: f64 = 1_048_576.0;
/// Counters that are read a moment apart can make a little over 100 %.
const MOST_PERCENT: f64 = 105.0;

pub struct Gpm<'nvml> {
    id: String,
    /// The GPU instance, under MIG.
    instance: Option<u32>,
    host: Host,
    last: Option<(GpmSample<'nvml>, Instant)>,
    cached: Cached,
    /// The share of the time in which there was any work.
    pub load: Option<Ratio>,
}

impl<'nvml> Gpm<'nvml> {
    pub fn new(gpu: &Device, id: &str, instance: Option<u32>, host: &Host) -> Option<Self> {
        let (last, cached, load) = Default::default();
        gpu.gpm_support().ok()?.then(|| Self { id: id.to_owned(), instance, host: host.clone(), last, cached, load })
    }

    /// An instance too is sampled through its GPU.
    pub fn put(&mut self, gpu: &Device<'nvml>, out: &mut Readings, now: Time) {
        let mut cached = std::mem::take(&mut self.cached);
        cached.put(out, now, PERIOD, |out| {
            if let Err(error) = self.read(gpu, out) {
                let problem = format!("the SM and memory activity of {} cannot be read: {error}", self.id);
                self.host.advise(problem, "see whether `nvidia-smi dmon --gpm-metrics 2` works for this user");
            }
        });
        self.cached = cached;
    }

    fn read(&mut self, gpu: &Device<'nvml>, out: &mut Readings) -> Result<(), NvmlError> {
        let earlier = self.last.take();
        self.load = None;
        let sample = self.instance.map_or_else(|| gpu.gpm_sample(), |instance| gpu.gpm_mig_sample(instance))?;
        let (sample, at) = self.last.insert((sample, Instant::now()));
        let Some((earlier, since)) = earlier else { return Ok(()) };

        // The links belong to the whole GPU.
        let links = if self.instance.is_none() { &LINKS[..] } else { &[] };
        let metrics: Vec<_> = UNITS.iter().map(|unit| unit.0).chain(links.iter().map(|link| link.0)).collect();
        let answers = gpm_metrics_get(gpu.nvml(), &earlier, sample, &metrics)?;
        let mut values = answers.into_iter().map(|answer| answer.ok().map(|answer| answer.value));
        for ((metric, unit), percent) in UNITS.into_iter().zip(&mut values) {
            let share =
                percent.filter(|percent| *percent <= MOST_PERCENT).map(|percent| Ratio(percent.min(100.0) / 100.0));
            out.put(&DEVICE_ACTIVITY.of([&self.id, unit]), share);
            if metric == Metric::GraphicsUtil {
                self.load = share;
            }
        }
        let seconds = at.duration_since(since).as_secs_f64();
        for ((_, link, direction), rate) in links.iter().zip(values) {
            let bytes = rate.map(|rate| Bytes(rate * MEBIBYTE * seconds));
            out.put(&DEVICE_LINK_BYTES.of([&self.id, link, direction]), bytes);
        }
        Ok(())
    }
}
