//! AMD XDNA NPUs. The driver has no load file, but the GPU in the same package reports the NPU's activity.

use std::time::Duration;

use super::drm::Card;
use crate::hardware::formats::gpu_metrics;
use crate::hardware::{Attribute, Driver, Engine, Host, SleepGuard, SleepState, Source, Sources, sources};
use crate::model::units::{Present, Ratio};
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver = Driver::new("xdna", "AMD XDNA NPUs", discover).every(Duration::from_millis(500));

fn discover(host: &Host) -> Sources {
    sources(Card::npus(host).iter().filter(|card| card.driver == "amdxdna").map(|card| {
        let gpus = Card::gpus(host).into_iter().filter(|gpu| gpu.driver == "amdgpu");
        XdnaNpu {
            info: card.info("npu", "AMD", card.device.text("vbnv")),
            sleep: SleepGuard::with_delay(&card.device, None),
            gpus: gpus.map(|gpu| (SleepGuard::new(&gpu.device), gpu.device.open("gpu_metrics"))).collect(),
            engine: Engine::new(&card.id, "core"),
        }
    }))
}

struct XdnaNpu {
    info: Signal<Present>,
    sleep: SleepGuard,
    /// Those that may be in the package: only a GPU's table tells, and only while it is awake.
    gpus: Vec<(SleepGuard, Attribute)>,
    engine: Engine,
}

impl XdnaNpu {
    fn activity(&mut self, now: Time) -> Option<Ratio> {
        let mut activity = None;
        self.gpus.retain_mut(|(sleep, table)| {
            let awake = sleep.check(now) == SleepState::Awake;
            let Some(bytes) = awake.then(|| table.bytes()).flatten() else { return true };
            let reported = gpu_metrics::parse(bytes).and_then(|metrics| metrics.npu_activity);
            activity = activity.or(reported);
            reported.is_some()
        });
        activity
    }
}

impl Source for XdnaNpu {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        let asleep = self.sleep.put(out, now) == SleepState::Asleep;
        let load = if asleep { Some(Ratio(0.0)) } else { self.activity(now) };
        self.engine.put_utilization(out, now, load);
        Ok(())
    }
}
