//! Broadcom V3D, the GPU of the Raspberry Pi 4 and 5.

use std::collections::BTreeMap;

use super::drm::Card;
use crate::hardware::{Attribute, Counter, Driver, Engine, Host, Source, Sources, sources};
use crate::model::quantities::DEVICE_INFO;
use crate::model::units::{Present, Seconds};
use crate::model::{Readings, Signal, Time};

pub static DRIVER: Driver = Driver::new("v3d", "Raspberry Pi GPUs: busy time by queue", discover);

fn discover(host: &Host) -> Sources {
    sources(Card::gpus(host).into_iter().filter(is_v3d).map(|card| {
        let statistics = card.device.open("gpu_stats");
        if !statistics.exists() {
            host.advise(format!("{} reports no busy time in this kernel", card.id), "upgrade to Linux 6.8 or later");
        }
        let info = DEVICE_INFO.of([&card.id, "gpu", "v3d", "V3D"]);
        V3d { id: card.id, info, statistics, queues: BTreeMap::new() }
    }))
}

pub(super) fn is_v3d(card: &Card) -> bool {
    card.driver == "v3d" || card.id.ends_with(".v3d")
}

/// Each queue of `gpu_stats`, with its nanoseconds busy.
pub fn parse_queues(text: &str) -> impl Iterator<Item = (&str, u64)> {
    text.lines().filter_map(|line| {
        let mut columns = line.split_whitespace();
        Some((columns.next()?, columns.nth(2)?.parse().ok()?))
    })
}

struct V3d {
    id: String,
    info: Signal<Present>,
    statistics: Attribute,
    queues: BTreeMap<String, (Engine, Counter)>,
}

impl Source for V3d {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        out.put(&self.info, Present);
        for (name, busy) in parse_queues(self.statistics.text().unwrap_or_default()) {
            let new = || (Engine::new(&self.id, name), Counter::default());
            let (engine, total) = self.queues.entry(name.to_owned()).or_insert_with(new);
            engine.put_busy(out, now, total.increase(Some(busy)).map(|increase| Seconds(increase as f64 / 1e9)));
        }
        Ok(())
    }
}
