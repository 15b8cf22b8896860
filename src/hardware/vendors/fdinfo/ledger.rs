//! Adds up the increases of clients' counters. Their sum would fall whenever a client closed.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::hardware::Engine;
use crate::hardware::formats::fdinfo::{self, Client, Usage};
use crate::limits::Limit;
use crate::model::quantities::{DEVICE_APP_BUSY, DEVICE_APP_MEMORY};
use crate::model::units::{Bytes, Seconds};
use crate::model::{Readings, Time};

/// Further apps are counted together.
const MOST_APPS: usize = 64;
const OTHER_APPS: &str = "other";
/// An app's series outlive it by this long, so that its last work is scraped.
const APP_LIFE: Duration = Duration::from_secs(300);
/// A client that could not be read for a while is still known when it returns, and is not counted twice.
const CLIENT_LIFE: Duration = Duration::from_secs(30);

pub struct Holder<'a> {
    pub app: &'a str,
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

struct Account {
    read_at: Option<Time>,
    /// The highest seen, since a counter may step back for a while.
    engines: HashMap<String, Usage>,
}

struct App {
    seen_at: Time,
    /// By device and engine, in this sample.
    busy: BTreeMap<(String, String), f64>,
    /// By device, in this sample.
    memory: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Ledger {
    accounts: HashMap<(String, ClientId), Account>,
    /// By device and engine, with the busy time in this sample.
    engines: BTreeMap<(String, String), (Engine, f64)>,
    apps: BTreeMap<String, App>,
    closed_at: Option<Time>,
}

impl Ledger {
    /// Books a client, once in a sample however many descriptors it has. Tells whether it has worked.
    pub fn enter(&mut self, now: Time, device: &str, holder: &Holder, client: &Client) -> bool {
        let held = ClientId::Held { process: holder.process, descriptor: holder.descriptor };
        let key = (device.to_owned(), client.id.map_or(held, ClientId::Given));
        let account = self.accounts.entry(key).or_insert_with(|| Account { read_at: None, engines: HashMap::new() });
        let last_read = account.read_at.replace(now);
        if last_read == Some(now) {
            return false;
        }
        let elapsed = last_read.or(self.closed_at).map_or(0.0, |then| now.seconds_since(then));

        let name = holder.app;
        let fits = self.apps.contains_key(name) || self.apps.len() < MOST_APPS;
        Limit::Apps.refuse((!fits && last_read.is_none()).into());
        let new = || App { seen_at: now, busy: BTreeMap::new(), memory: BTreeMap::new() };
        let app = self.apps.entry(if fits { name } else { OTHER_APPS }.to_owned()).or_insert_with(new);
        app.seen_at = now;
        if let Some(bytes) = client.memory_bytes {
            let memory = app.memory.entry(device.to_owned()).or_default();
            *memory = memory.saturating_add(bytes);
        }

        let mut has_worked = false;
        for engine in &client.engines {
            let busy = account.advance(engine, elapsed);
            let key = (device.to_owned(), engine.name.to_owned());
            *app.busy.entry(key.clone()).or_default() += busy;
            self.engines.entry(key).or_insert_with(|| (Engine::new(device, engine.name), 0.0)).1 += busy;
            has_worked |= busy > 0.0;
        }
        has_worked
    }

    /// Ends a sample.
    pub fn close(&mut self, now: Time, out: &mut Readings, needs_totals: impl Fn(&str) -> bool) {
        self.closed_at = Some(now);
        self.accounts.retain(|_, account| account.read_at.is_some_and(|then| now.since(then) < CLIENT_LIFE));
        self.apps.retain(|_, app| now.since(app.seen_at) < APP_LIFE);
        for ((device, _), (engine, busy)) in &mut self.engines {
            engine.put_busy(out, now, Some(Seconds(std::mem::take(busy))).filter(|_| needs_totals(device)));
        }
        for (name, app) in &mut self.apps {
            for ((device, engine), busy) in &mut app.busy {
                out.put(&DEVICE_APP_BUSY.of([name, device, engine]), Seconds(std::mem::take(busy)));
            }
            for (device, bytes) in std::mem::take(&mut app.memory) {
                out.put(&DEVICE_APP_MEMORY.of([name, &device]), Bytes(bytes as f64));
            }
        }
    }
}

impl Account {
    /// Seconds busy in the last `elapsed`, as the mean over the engines that share the name.
    fn advance(&mut self, engine: &fdinfo::Engine, elapsed: f64) -> f64 {
        let capacity = engine.capacity as f64;
        let (busy, highest) = match (self.engines.get(engine.name).copied(), engine.usage) {
            (Some(Usage::Nanoseconds(last)), Usage::Nanoseconds(total)) => {
                (total.saturating_sub(last) as f64 / 1e9 / capacity, Usage::Nanoseconds(total.max(last)))
            }
            (Some(Usage::Cycles { busy: last, total: then }), Usage::Cycles { busy, total }) if total >= then => {
                let share = busy.saturating_sub(last) as f64 / (total - then).max(1) as f64 / capacity;
                (share.min(1.0) * elapsed, Usage::Cycles { busy: busy.max(last), total })
            }
            // A new counter that holds more than the time since the last sample has a past that is not this sample's.
            (None, Usage::Nanoseconds(total)) => {
                (Some(total as f64 / 1e9 / capacity).filter(|busy| *busy <= elapsed).unwrap_or(0.0), engine.usage)
            }
            _ => (0.0, engine.usage),
        };
        self.engines.insert(engine.name.to_owned(), highest);
        busy
    }
}
