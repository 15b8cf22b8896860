//! One probe's stream: its bytes become events, within its limits.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use accel_protocol::{Decoder, Message, Record};
use rustix::io::Errno;

use super::socket::Peer;
use crate::limits::Limit;
use crate::model::{AppId, Event, Owner, ProgramId, Time};
use crate::owner::{Owners, Placement, Unnamed};

/// About twice what a probe sends at its default budget, however fast its program launches.
const RECORDS_PER_SECOND: f64 = 100_000.0;
const GREETING_TIMEOUT: Duration = Duration::from_secs(5);
/// The kubelet names a container's log just after starting it. The probe's records wait in the socket meanwhile.
const NAMING_TIMEOUT: Duration = Duration::from_secs(2);

pub struct ProbeConnection {
    stream: OwnedFd,
    pub peer: Peer,
    pub program: ProgramId,
    /// Until its owner is settled.
    placement: Option<Placement>,
    owner: Owner,
    opened: Time,
    greeted: bool,
    decoder: Decoder,
    /// The start of a record whose end has not arrived.
    partial: Vec<u8>,
    /// Records that may still be read; it refills with time.
    allowance: f64,
    refilled: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionState {
    Open,
    Closed,
}

impl ProbeConnection {
    pub fn new(stream: OwnedFd, peer: Peer, now: Time) -> Self {
        // Only the kernel's word counts. It is read at once, before the id can pass to another process.
        let placement = match peer {
            Peer::Process { pid, .. } => Placement::read(&Path::new("/proc").join(pid.to_string())),
            Peer::Loopback | Peer::Unknown => None,
        };
        Self {
            stream,
            peer,
            program: ProgramId::fresh(),
            placement,
            owner: Owner::default(),
            opened: now,
            greeted: false,
            decoder: Decoder::default(),
            partial: Vec::new(),
            allowance: RECORDS_PER_SECOND,
            refilled: now,
        }
    }

    /// Looks for its owner, and tells whether it is worth looking again before it is read.
    pub fn awaits_its_name(&mut self, owners: &Owners, now: Time) -> bool {
        static WARNING: Once = Once::new();
        let Some((owner, unnamed)) = self.placement.as_ref().map(|placement| owners.of(placement)) else {
            return false;
        };
        self.owner = owner;
        if unnamed == Some(Unnamed::NotListed) && now.since(self.opened) < NAMING_TIMEOUT {
            return true;
        }
        if unnamed.is_some() {
            WARNING
                .call_once(|| tracing::info!("a program's pod has no name in {:?}; `doctor` says why", owners.logs()));
        }
        self.placement = None;
        false
    }

    pub fn is_greeted(&self) -> bool {
        self.greeted
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        !self.greeted && now.since(self.opened) > GREETING_TIMEOUT
    }

    /// A probe that is not read from drops records itself, and counts them.
    pub fn is_over_its_rate(&mut self, now: Time) -> bool {
        let earned = now.seconds_since(self.refilled) * RECORDS_PER_SECOND;
        self.allowance = (self.allowance + earned).min(RECORDS_PER_SECOND);
        self.refilled = now;
        self.allowance <= 0.0
    }

    /// Reads once. `greeted` hears the app and, if it can be followed, its process id.
    pub fn read(
        &mut self,
        scratch: &mut [u8],
        events: &mut Vec<Event>,
        mut greeted: impl FnMut(&AppId, Option<i32>),
    ) -> ConnectionState {
        let size = match rustix::io::read(&self.stream, &mut *scratch) {
            Err(Errno::AGAIN | Errno::INTR) => return ConnectionState::Open,
            Ok(0) | Err(_) => return ConnectionState::Closed,
            Ok(size) => size,
        };
        self.partial.extend_from_slice(&scratch[..size]);
        let received = std::mem::take(&mut self.partial);
        let mut rest = received.as_slice();
        // Bytes count too, or a flood of records of unknown kinds would be free.
        self.allowance -= size as f64 / 256.0;
        loop {
            let event = match self.decoder.next_message(&mut rest) {
                Ok(None) => break,
                Ok(Some(Message::Record(Record::Hello { pid, app }))) if !self.greeted => {
                    self.greeted = true;
                    let app = AppId::new(&app, &self.owner);
                    greeted(&app, self.process_id(pid));
                    Event::Started { app }
                }
                Ok(Some(record)) if self.greeted => Event::Probe(record),
                Ok(Some(_)) => return refuse("it did not begin with a greeting"),
                Err(error) => return refuse(&error.to_string()),
            };
            self.allowance -= 1.0;
            events.push(event);
        }
        self.partial = rest.to_vec();
        ConnectionState::Open
    }

    fn process_id(&self, claimed: u32) -> Option<i32> {
        match self.peer {
            Peer::Process { pid, .. } => Some(pid),
            Peer::Loopback => claimed.try_into().ok(),
            Peer::Unknown => None,
        }
    }
}

fn refuse(why: &str) -> ConnectionState {
    Limit::ProbeProtocol.refuse(1);
    tracing::debug!("closed a probe's connection: {why}");
    ConnectionState::Closed
}

impl AsFd for ProbeConnection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}
