//! The thread that accepts probes and reads each in turn.

use std::io::{self, PipeReader, PipeWriter};
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::ProcessSampler;
use super::connection::{ConnectionState, ProbeConnection};
use super::socket::{Peer, Socket};
use crate::descriptors::Shares;
use crate::limits::Limit;
use crate::model::{Event, EventSink, Time};

/// A process that reconnects may briefly have two.
const MAX_CONNECTIONS_PER_PROCESS: usize = 4;
/// One read of this size is a connection's turn, so a noisy program cannot keep others waiting.
const TURN_BYTES: usize = 16 * 1024;
const RECHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
const REBIND: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllowedPeers {
    /// Any program, each at a limited rate.
    Anyone,
    /// This user's programs and root's, at any rate.
    OwnPrograms,
}

/// Dropping it reads what has already been sent, and ends every program.
pub struct Receiver {
    stop: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

impl Receiver {
    pub fn start(
        sockets: Vec<Socket>,
        allowed: AllowedPeers,
        sampler: ProcessSampler,
        sink: EventSink,
    ) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let room = Shares::now().probe_connections;
        let mut poll_loop =
            PollLoop { sockets, allowed, sampler, sink, room, connections: Vec::new(), scratch: Vec::new() };
        let thread = crate::vital::spawn("probes", move || poll_loop.serve(&stopped))?;
        Ok(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        drop(self.stop.take());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct PollLoop {
    sockets: Vec<Socket>,
    allowed: AllowedPeers,
    sampler: ProcessSampler,
    sink: EventSink,
    /// For this many connections.
    room: usize,
    connections: Vec<ProbeConnection>,
    scratch: Vec<u8>,
}

impl PollLoop {
    fn serve(&mut self, stopped: &PipeReader) {
        let mut drain_until = None;
        loop {
            let ready = self.wait(stopped, drain_until.is_some());
            let (stopping, ready) = (ready[0], &ready[1..]);
            let (sockets, connections) = ready.split_at(self.sockets.len());
            let now = Time::now();
            self.read(connections, now);
            for index in (0..sockets.len()).filter(|&index| sockets[index]) {
                self.accept(index, now);
            }
            if stopping {
                let limit = if self.allowed == AllowedPeers::OwnPrograms { DRAIN_LIMIT } else { Duration::ZERO };
                if !ready.contains(&true) || now >= *drain_until.get_or_insert(now + limit) {
                    break;
                }
            }
        }
        for connection in std::mem::take(&mut self.connections) {
            self.end(&connection);
        }
    }

    /// Which of the stop pipe, the sockets and the connections can be read, in that order.
    fn wait(&mut self, stopped: &PipeReader, draining: bool) -> Vec<bool> {
        let now = Time::now();
        self.sockets.iter_mut().for_each(Socket::bind_if_awaiting);
        let limited = self.allowed == AllowedPeers::Anyone && !draining;
        let is_paused = |each: &mut ProbeConnection| {
            (each.awaits_its_name(&self.sampler.owners, now) && !draining) || (limited && each.is_over_its_rate(now))
        };
        let paused: Vec<bool> = self.connections.iter_mut().map(is_paused).collect();
        let mut watched = vec![PollFd::new(stopped, PollFlags::IN)];
        watched
            .extend(self.sockets.iter().filter_map(Socket::fd).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        let unpaused = self.connections.iter().zip(&paused).filter(|(_, paused)| !**paused);
        watched.extend(unpaused.map(|(connection, _)| PollFd::new(connection, PollFlags::IN)));
        let recheck = paused.contains(&true) || self.connections.iter().any(|each| !each.is_greeted());
        let rebind = self.sockets.iter().any(|socket| socket.fd().is_none());
        // An interrupted wait reports nothing ready, and is simply tried again.
        let _ = poll(&mut watched, recheck.then_some(&RECHECK).or(rebind.then_some(&REBIND)));
        let mut answers = watched.iter().map(|fd| !fd.revents().is_empty());
        let mut ready = vec![answers.next() == Some(true)];
        ready.extend(self.sockets.iter().map(|socket| socket.fd().is_some() && answers.next() == Some(true)));
        ready.extend(paused.iter().map(|paused| !paused && answers.next() == Some(true)));
        ready
    }

    fn read(&mut self, ready: &[bool], now: Time) {
        let mut events = Vec::new();
        for (mut connection, &ready) in std::mem::take(&mut self.connections).into_iter().zip(ready) {
            let program = connection.program;
            let mut flow = ConnectionState::Open;
            if ready {
                self.scratch.resize(TURN_BYTES, 0);
                flow = connection.read(&mut self.scratch, &mut events, |app, pid| {
                    if let Some(pid) = pid {
                        self.sampler.follow(program, app, pid);
                    }
                });
                (self.sink)(program, &events);
                events.clear();
                if self.allowed == AllowedPeers::Anyone && connection.is_over_its_rate(now) {
                    Limit::ProbeRate.refuse(1);
                }
            }
            if flow == ConnectionState::Open && connection.is_overdue(now) {
                Limit::ProbeProtocol.refuse(1);
                flow = ConnectionState::Closed;
            }
            match flow {
                ConnectionState::Open => self.connections.push(connection),
                ConnectionState::Closed => self.end(&connection),
            }
        }
    }

    fn accept(&mut self, socket: usize, now: Time) {
        for _ in 0..self.room {
            match self.sockets[socket].accept() {
                Ok((stream, peer)) if self.admits(peer) => {
                    self.connections.push(ProbeConnection::new(stream, peer, now))
                }
                Ok(_) => Limit::ProbeConnections.refuse(1),
                Err(Errno::AGAIN) => return,
                // Out of descriptors, most likely; the socket stays readable, so do not spin on it.
                Err(_) => return std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    fn admits(&self, peer: Peer) -> bool {
        let Peer::Process { uid, .. } = peer else {
            return self.allowed == AllowedPeers::Anyone && self.connections.len() < self.room;
        };
        let own = rustix::process::geteuid().as_raw();
        (self.allowed == AllowedPeers::Anyone || uid == own || uid == 0 || own == 0)
            && self.connections.len() < self.room
            && self.connections.iter().filter(|each| each.peer == peer).count() < MAX_CONNECTIONS_PER_PROCESS
    }

    fn end(&self, connection: &ProbeConnection) {
        if connection.is_greeted() {
            self.sampler.forget(connection.program);
            (self.sink)(connection.program, &[Event::Ended]);
        }
    }
}
