//! One receiver, which may be absent, slow or restarted.

use std::time::Duration;

use accel_protocol::{Decoder, HEADER, LossReason, Message, Record};

use super::connection::Connection;
use crate::core::{devices, notices, operations};
use crate::os::clock::{self, MILLISECOND};

/// For each of the two buffers.
const BUFFER_BYTES: usize = 128 << 10;
const RETRY_PERIOD: u64 = 250 * MILLISECOND;
/// At exit, how long a receiver may take nothing before it is given up, and how long it may take in all.
const STALL_TIMEOUT: u64 = 250 * MILLISECOND;
const DRAIN_TIMEOUT: u64 = 750 * MILLISECOND;

pub struct Sink {
    connection: Connection,
    hello: Record,
    stream: Option<Stream>,
    retry_at: u64,
    progress_at: u64,
    /// Whole records that no connection has started on.
    waiting: Vec<u8>,
    dropped: Dropped,
}

struct Stream {
    outgoing: Vec<u8>,
    sent: usize,
    /// Whether `outgoing` holds measurements, as opposed to the header or definitions.
    measurements: bool,
    devices_defined: usize,
    notices_given: usize,
    operations_defined: usize,
}

/// What remains of records that found no room: launches are still counted exactly.
#[derive(Default)]
struct Dropped {
    /// Count and work, by operation.
    launches: Vec<(u64, u64)>,
    losses: [u64; LossReason::ALL.len()],
}

impl Dropped {
    /// Takes in the records of `bytes` that do not lie wholly within the first `sent`.
    fn add(&mut self, bytes: &[u8], sent: usize) {
        let (mut decoder, mut rest) = (Decoder::default(), bytes);
        let _ = decoder.decode(&mut { HEADER });
        while let Ok(Some(record)) = decoder.next_message(&mut rest) {
            match record {
                _ if bytes.len() - rest.len() <= sent => {}
                Message::Record(Record::Launches { operation, count, work, .. }) => {
                    self.launches.resize(self.launches.len().max(operation as usize + 1), (0, 0));
                    let total = &mut self.launches[operation as usize];
                    *total = (total.0 + count, total.1.saturating_add(work));
                }
                Message::Record(Record::Losses { reason, count }) => self.losses[reason as usize] += count,
                _ => self.losses[LossReason::BufferFull as usize] += 1,
            }
        }
    }

    fn write(&mut self, at: u64, out: &mut Vec<u8>) {
        for (operation, (count, work)) in (0..).zip(self.launches.drain(..)).filter(|(_, total)| total.0 != 0) {
            Record::Launches { operation, at, exact: false, count, work }.encode(out);
        }
        let losses = LossReason::ALL.into_iter().zip(std::mem::take(&mut self.losses));
        losses.filter(|loss| loss.1 != 0).for_each(|(reason, count)| Record::Losses { reason, count }.encode(out));
    }
}

impl Sink {
    pub fn new(connection: Connection, hello: Record) -> Self {
        let (waiting, dropped) = (Vec::with_capacity(BUFFER_BYTES), Dropped::default());
        let mut sink = Self { connection, hello, stream: None, retry_at: 0, progress_at: 0, waiting, dropped };
        sink.send_ready(clock::monotonic());
        sink
    }

    /// Takes one encoded record. When there is no room the old ones go, since the new say more about now.
    pub fn push(&mut self, record: &[u8]) {
        if self.waiting.len() + record.len() > BUFFER_BYTES {
            self.send_ready(clock::monotonic());
        }
        if self.waiting.len() + record.len() > BUFFER_BYTES {
            self.dropped.add(&self.waiting, 0);
            self.waiting.clear();
        }
        self.waiting.extend_from_slice(record);
    }

    /// Sends what the receiver takes without waiting.
    pub fn send_ready(&mut self, now: u64) {
        if self.stream.is_none() && now >= self.retry_at {
            (self.retry_at, self.progress_at) = (now + RETRY_PERIOD, now);
            self.stream = self.connection.connect(now).then(|| Stream::new(&self.hello));
        }
        while let Some(stream) = &mut self.stream {
            if stream.sent == stream.outgoing.len() {
                self.progress_at = now;
                if !stream.refill(&mut self.waiting, &mut self.dropped, now) {
                    return;
                }
            }
            match self.connection.send(&stream.outgoing[stream.sent..]) {
                Some(0) => return,
                Some(count) => (stream.sent, self.progress_at) = (stream.sent + count, now),
                None => {
                    if stream.measurements {
                        self.dropped.add(&stream.outgoing, stream.sent);
                    }
                    self.stream = None;
                }
            }
        }
    }

    /// Sends everything, waiting a little for a receiver that is still reading.
    pub fn drain(&mut self) {
        let start = clock::monotonic();
        self.send_ready(start);
        if self.stream.is_none() {
            self.retry_at = 0;
            self.connection.end_pause();
            self.send_ready(start);
        }
        while self.stream.as_ref().is_some_and(|stream| stream.sent < stream.outgoing.len()) {
            let now = clock::monotonic();
            if now >= (self.progress_at + STALL_TIMEOUT).min(start + DRAIN_TIMEOUT) {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
            self.send_ready(now);
        }
    }
}

impl Stream {
    fn new(hello: &Record) -> Self {
        let mut outgoing = Vec::with_capacity(BUFFER_BYTES);
        outgoing.extend_from_slice(HEADER);
        hello.encode(&mut outgoing);
        Self { outgoing, sent: 0, measurements: false, devices_defined: 0, notices_given: 0, operations_defined: 0 }
    }

    /// Definitions go first, so that each id is known before it is used. False if there is nothing to send.
    fn refill(&mut self, waiting: &mut Vec<u8>, dropped: &mut Dropped, now: u64) -> bool {
        self.outgoing.clear();
        self.sent = 0;
        while self.outgoing.len() < BUFFER_BYTES / 2 && self.define_next() {}
        self.measurements = self.outgoing.is_empty();
        if self.measurements {
            dropped.write(now, &mut self.outgoing);
        }
        if self.outgoing.is_empty() {
            std::mem::swap(&mut self.outgoing, waiting);
        }
        !self.outgoing.is_empty()
    }

    /// False if all is defined.
    fn define_next(&mut self) -> bool {
        // Looked up first: whatever device they name is then sure to be found below.
        let (operation, notice) = (operations::get(self.operations_defined), notices::get(self.notices_given));
        if let Some(definition) = devices::definition(self.devices_defined) {
            self.devices_defined += 1;
            definition.encode(&mut self.outgoing);
        } else if let Some(notice) = notice {
            self.notices_given += 1;
            notice.encode(&mut self.outgoing);
        } else if let Some(operation) = operation {
            self.operations_defined += 1;
            operation.define(&mut self.outgoing);
        } else {
            return false;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use accel_protocol::{LossReason, Record};

    use super::Dropped;

    #[test]
    fn a_record_cut_by_a_lost_connection_is_kept_and_a_sent_one_is_not() {
        let launches = |count| Record::Launches { operation: 2, at: 9, exact: false, count, work: count * 10 };
        let encode = |records: &[Record]| {
            records.iter().fold(Vec::new(), |mut bytes, record| {
                record.encode(&mut bytes);
                bytes
            })
        };
        let (mut dropped, mut out) = (Dropped::default(), Vec::new());
        let bytes = encode(&[launches(1), launches(2), Record::FrameMark { at: 1 }, launches(4)]);
        dropped.add(&bytes, encode(&[launches(1)]).len() + 1);
        dropped.write(9, &mut out);
        dropped.write(9, &mut out);
        assert_eq!(out, encode(&[launches(6), Record::Losses { reason: LossReason::BufferFull, count: 1 }]));
    }
}
