//! Adds up the increases of clients' counters. Their sum would fall whenever a client closed.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::hardware::Engine;
use crate::hardware::formats::fdinfo::{self, DrmClient, EngineUsage};
use crate::limits::Limit;
use crate::model::quantities::{DEVICE_APP_BUSY, DEVICE_APP_MEMORY};
use crate::model::units::{Bytes, Seconds};
use crate::model::{AppId, Readings, Time};

/// Further apps are counted together.
const MOST_APPS: usize = 64;
const OTHER_APPS: &str = "other";
/// An app's series outlive it by this long, so that its last work is scraped.
const APP_LIFE: Duration = Duration::from_secs(300);
/// A client that could not be read for a while is still known when it returns, and is not counted twice.
const CLIENT_LIFE: Duration = Duration::from_secs(30);

pub struct ClientOwner {
    pub app: AppId,
    pub process: u32,
    pub descriptor: u32,
}

#[derive(PartialEq, Eq, Hash)]
enum ClientId {
    Given(u64),
    /// For the few old drivers that give none.
    Held {
        process: u32,
        descriptor: u32,
    },
}

struct ClientCounters {
    read_at: Option<Time>,
    /// The highest seen, since a counter may step back for a while.
    engines: HashMap<String, EngineUsage>,
}

struct AppUsage {
    seen_at: Time,
    /// By device and engine, in this sample.
    busy: BTreeMap<(String, String), f64>,
    /// By device, in this sample.
    memory: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct BusyTotals {
    clients: HashMap<(String, ClientId), ClientCounters>,
    /// By device and engine, with the busy time in this sample.
    engines: BTreeMap<(String, String), (Engine, f64)>,
    apps: BTreeMap<AppId, AppUsage>,
    last_put: Option<Time>,
}

impl BusyTotals {
    /// Counts a client, once in a sample however many descriptors it has. Tells whether it has worked.
    pub fn add(&mut self, now: Time, device: &str, owner: &ClientOwner, client: &DrmClient) -> bool {
        let held = ClientId::Held { process: owner.process, descriptor: owner.descriptor };
        let key = (device.to_owned(), client.id.map_or(held, ClientId::Given));
        let counters =
            self.clients.entry(key).or_insert_with(|| ClientCounters { read_at: None, engines: HashMap::new() });
        let last_read = counters.read_at.replace(now);
        if last_read == Some(now) {
            return false;
        }
        let elapsed = last_read.or(self.last_put).map_or(0.0, |then| now.seconds_since(then));

        let fits = self.apps.contains_key(&owner.app)
            || self.apps.len() < MOST_APPS
            || make_way(&mut self.apps, self.last_put);
        Limit::Apps.refuse((!fits && last_read.is_none()).into());
        let new = || AppUsage { seen_at: now, busy: BTreeMap::new(), memory: BTreeMap::new() };
        let app = self.apps.entry(if fits { owner.app.clone() } else { OTHER_APPS.into() }).or_insert_with(new);
        app.seen_at = now;
        if let Some(bytes) = client.memory_bytes {
            let memory = app.memory.entry(device.to_owned()).or_default();
            *memory = memory.saturating_add(bytes);
        }

        let mut has_worked = false;
        for engine in &client.engines {
            let busy = counters.advance(engine, elapsed);
            let key = (device.to_owned(), engine.name.to_owned());
            *app.busy.entry(key.clone()).or_default() += busy;
            self.engines.entry(key).or_insert_with(|| (Engine::new(device, engine.name), 0.0)).1 += busy;
            has_worked |= busy > 0.0;
        }
        has_worked
    }

    /// Ends a sample.
    pub fn put(&mut self, now: Time, out: &mut Readings, needs_totals: impl Fn(&str) -> bool) {
        self.last_put = Some(now);
        self.clients.retain(|_, counters| counters.read_at.is_some_and(|then| now.since(then) < CLIENT_LIFE));
        self.apps.retain(|_, app| now.since(app.seen_at) < APP_LIFE);
        for ((device, _), (engine, busy)) in &mut self.engines {
            engine.put_busy(out, now, Some(Seconds(std::mem::take(busy))).filter(|_| needs_totals(device)));
        }
        for (AppId { name, owner }, app) in &mut self.apps {
            for ((device, engine), busy) in &mut app.busy {
                out.put(&DEVICE_APP_BUSY.of([name, device, engine]).owned_by(owner), Seconds(std::mem::take(busy)));
            }
            for (device, bytes) in std::mem::take(&mut app.memory) {
                out.put(&DEVICE_APP_MEMORY.of([name, &device]).owned_by(owner), Bytes(bytes as f64));
            }
        }
    }
}

/// Drops the pod or job that ended longest ago, since those come and go. Tells whether there was one.
fn make_way(apps: &mut BTreeMap<AppId, AppUsage>, last_sample: Option<Time>) -> bool {
    let ended = apps.iter().filter(|(id, app)| id.owner.is_known() && Some(app.seen_at) < last_sample);
    let oldest = ended.min_by_key(|(_, app)| app.seen_at).map(|(id, _)| id.clone());
    oldest.and_then(|id| apps.remove(&id)).is_some()
}

impl ClientCounters {
    /// Seconds busy in the last `elapsed`, as the mean over the engines that share the name.
    fn advance(&mut self, engine: &fdinfo::DrmEngine, elapsed: f64) -> f64 {
        let capacity = engine.capacity as f64;
        let (busy, highest) = match (self.engines.get(engine.name).copied(), engine.usage) {
            (Some(EngineUsage::Nanoseconds(last)), EngineUsage::Nanoseconds(total)) => {
                (total.saturating_sub(last) as f64 / 1e9 / capacity, EngineUsage::Nanoseconds(total.max(last)))
            }
            (Some(EngineUsage::Cycles { busy: last, total: then }), EngineUsage::Cycles { busy, total })
                if total >= then =>
            {
                let share = busy.saturating_sub(last) as f64 / (total - then).max(1) as f64 / capacity;
                (share.min(1.0) * elapsed, EngineUsage::Cycles { busy: busy.max(last), total })
            }
            // A new counter that holds more than the time since the last sample has a past that is not this sample's.
            (None, EngineUsage::Nanoseconds(total)) => {
                (Some(total as f64 / 1e9 / capacity).filter(|busy| *busy <= elapsed).unwrap_or(0.0), engine.usage)
            }
            _ => (0.0, engine.usage),
        };
        self.engines.insert(engine.name.to_owned(), highest);
        busy
    }
}
