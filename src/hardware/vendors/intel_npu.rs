//! Intel NPUs. None of these files wakes the device.

use std::time::Duration;

use super::drm::Card;
use crate::hardware::{
    Attribute, Clock, ClockState, Counter, Driver, Engine, Host, SleepGuard, Source, Sources, sources,
};
use crate::model::quantities::DEVICE_MEMORY_USED;
use crate::model::units::{Bytes, Hertz, Present, Seconds};
use crate::model::{Readings, Signal, Time};

/// The driver asks for no more than a read a second, as each can hold up the submission of a job.
pub static DRIVER: Driver = Driver::new("intel_npu", "Intel NPUs", discover).every(Duration::from_secs(1));

fn discover(host: &Host) -> Sources {
    sources(Card::npus(host).iter().filter(|card| card.driver == "intel_vpu").map(IntelNpu::new))
}

struct IntelNpu {
    info: Signal<Present>,
    sleep: SleepGuard,
    busy_time: Attribute,
    busy_total: Counter,
    engine: Engine,
    frequency: Attribute,
    max_frequency: Attribute,
    clock: Clock,
    memory: Attribute,
    memory_used: Signal<Bytes>,
}

impl IntelNpu {
    fn new(card: &Card) -> Self {
        let Card { device, id, .. } = card;
        device.claim();
        Self {
            info: card.info("npu", "Intel", None),
            sleep: SleepGuard::with_delay(device, None),
            busy_time: device.open("npu_busy_time_us"),
            busy_total: Counter::default(),
            engine: Engine::new(id, "core"),
            frequency: device.open("npu_current_frequency_mhz"),
            max_frequency: device.open("npu_max_frequency_mhz"),
            clock: Clock::new(id, "core"),
            // In bytes, despite its name.
            memory: device.open("npu_memory_utilization"),
            memory_used: DEVICE_MEMORY_USED.of([id]),
        }
    }
}

impl Source for IntelNpu {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        self.sleep.put(out, now);
        let busy = self.busy_total.increase(self.busy_time.number());
        self.engine.put_busy(out, now, busy.map(|microseconds| Seconds(microseconds as f64 / 1e6)));
        let [now, max] = [&mut self.frequency, &mut self.max_frequency].map(|file| file.scaled(1e6).map(Hertz));
        self.clock.put(out, ClockState { now, limit: None, max });
        out.put(&self.memory_used, self.memory.scaled(1.0).map(Bytes));
        Ok(())
    }
}
