//! The probe's thread, which encodes and sends records, and never calls the driver.

pub mod connection;
mod rates;
mod sink;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use accel_protocol::{LossReason, Message, Record, app_name};

use self::connection::{Connection, SOCKETS};
use self::rates::Rates;
use self::sink::Sink;
use super::outbox::{self, Outbox, QUEUE_RECORDS};
use super::{host, operations, pending, settings, status};
use crate::os::clock::{self, MILLISECOND};
use crate::os::process::exit_as_last_thread;

const PERIOD: u64 = 50 * MILLISECOND;
/// How long a process may outlive the last of its own threads.
const ALONE_PERIOD: u64 = 250 * MILLISECOND;
const QUIET_HOST: u64 = 250 * MILLISECOND;

pub struct Reporter {
    outbox: &'static Outbox,
    sinks: Vec<Sink>,
    rates: Rates,
    encoded: Vec<u8>,
}

impl Reporter {
    /// Makes each socket, and tries its receiver for the first time.
    pub fn connect(outbox: &'static Outbox) -> Self {
        let settings = settings::get();
        let hello =
            Record::Hello { pid: outbox.pid, app: settings.app.clone().unwrap_or_else(app_name::of_this_process) };
        let connection = |(address, socket)| Connection::new(address, settings.trusted_at(address), socket);
        let connections = settings.addresses.iter().zip(&SOCKETS).filter_map(connection);
        let sinks = connections.map(|connection| Sink::new(connection, hello.clone())).collect();
        Self { outbox, sinks, rates: Rates::default(), encoded: Vec::new() }
    }

    pub fn run(mut self, queue: &Receiver<Message>) {
        let (outbox, mut due, mut flushed, mut look_at) = (self.outbox, 0, 0, clock::monotonic() + ALONE_PERIOD);
        loop {
            let (flush, now) = (outbox.flushes_asked.load(Acquire), clock::monotonic());
            let is_last = flush != flushed;
            if is_last {
                outbox::lose(LossReason::Unfinished, pending::forget_all() as u64);
            }
            host::send_if_quiet(now, if is_last { 0 } else { QUIET_HOST });
            queue.try_iter().take(QUEUE_RECORDS).for_each(|record| self.publish(record));
            if is_last || now >= due {
                self.publish_leftovers();
                self.rates.plan(now);
                due = now + PERIOD;
            }
            for sink in &mut self.sinks {
                if is_last { sink.drain() } else { sink.send_ready(now) }
            }
            flushed = flush;
            outbox.flushes_done.fetch_max(flush, Release);
            if now >= look_at {
                look_at = now + ALONE_PERIOD;
                status::left_alone().inspect(|blocked| exit_as_last_thread(*blocked));
            }
            std::thread::park_timeout(Duration::from_nanos(due.saturating_sub(clock::monotonic())));
        }
    }

    fn publish(&mut self, record: impl Into<Message>) {
        let record = record.into();
        match record {
            Message::Record(Record::Launches { operation, count, at, .. }) => {
                self.rates.count(operation as usize, count, at)
            }
            Message::Record(Record::Host { waiting, .. }) => self.rates.waited += waiting,
            _ => {}
        }
        self.encoded.clear();
        record.encode(&mut self.encoded);
        self.sinks.iter_mut().for_each(|sink| sink.push(&self.encoded));
    }

    fn publish_leftovers(&mut self) {
        let at = clock::monotonic();
        for operation in operations::all() {
            if let (count @ 1.., work) = operation.unsent.take() {
                self.publish(Record::Launches { operation: operation.id.into(), at, exact: false, count, work });
            }
        }
        for reason in LossReason::ALL {
            match self.outbox.losses[reason as usize].swap(0, Relaxed) {
                0 => {}
                count => self.publish(Record::Losses { reason, count }),
            }
        }
    }
}
