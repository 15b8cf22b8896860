//! The socket to one receiver. It is made in the program's own call and kept, and only `connect` is tried again.

use std::io::ErrorKind;

use accel_protocol::Address;
use socket2::{SockAddr, SockRef, Socket, Type};

use crate::core::status;
use crate::os::clock::{MILLISECOND, SECOND};
use crate::os::descriptor::{Descriptor, peer_user};

/// A socket connects only once. Its successor has a low number for a moment, so successors come ever more rarely.
const SHORTEST_PAUSE: u64 = 250 * MILLISECOND;
const LONGEST_PAUSE: u64 = 16 * SECOND;

/// One for each address.
pub static SOCKETS: [Descriptor; 2] = [const { Descriptor::new() }; 2];

pub fn close_inherited() {
    SOCKETS.iter().for_each(Descriptor::close);
}

pub struct Connection {
    address: SockAddr,
    /// `None` trusts anyone.
    trusted_uids: Option<Vec<u32>>,
    socket: &'static Descriptor,
    pause: u64,
    renew_at: u64,
}

impl Connection {
    pub fn new(address: &Address, trusted_uids: Option<Vec<u32>>, socket: &'static Descriptor) -> Option<Self> {
        let address = match address {
            Address::Abstract(name) => SockAddr::unix(format!("\0{name}")).ok()?,
            Address::Path(path) => SockAddr::unix(path).ok()?,
            // TCP does not tell who listens.
            Address::Tcp(socket) => trusted_uids.is_none().then(|| SockAddr::from(*socket))?,
        };
        Some(Self { address, trusted_uids, socket, pause: 0, renew_at: 0 })
    }

    /// Whether it is connected now. It never waits.
    pub fn connect(&mut self, now: u64) -> bool {
        if status::may_be_sandboxed() {
            return false;
        }
        if self.socket.get().is_none() && now >= self.renew_at {
            self.renew(now);
        }
        let Some(socket) = self.socket.get() else { return false };
        let attempt = || SockRef::from(&socket).connect(&self.address).map_err(|error| error.raw_os_error());
        // Over loopback TCP, the answer is there by the second call.
        if attempt().or_else(|error| if error == Some(libc::EINPROGRESS) { attempt() } else { Err(error) }).is_err() {
            return false;
        }
        let is_listed = |uids: &Vec<u32>| peer_user(socket).is_some_and(|user| uids.contains(&user));
        let is_trusted = self.trusted_uids.as_ref().is_none_or(is_listed);
        if !is_trusted {
            self.socket.close();
        }
        is_trusted
    }

    fn renew(&mut self, now: u64) {
        let pause = if now > self.renew_at + LONGEST_PAUSE { 0 } else { self.pause };
        (self.renew_at, self.pause) = (now + pause, (2 * pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        let kind = Type::from(libc::SOCK_STREAM | libc::SOCK_NONBLOCK);
        if let Ok(socket) = Socket::new(self.address.domain(), kind, None) {
            self.socket.keep(socket);
        }
    }

    /// For the last try, at exit.
    pub fn end_pause(&mut self) {
        self.renew_at = 0;
    }

    /// How many bytes were taken, without waiting; `None` if the connection is lost.
    pub fn send(&self, bytes: &[u8]) -> Option<usize> {
        match SockRef::from(&self.socket.get()?).send_with_flags(bytes, libc::MSG_NOSIGNAL) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Some(0),
            sent => sent.inspect_err(|_| self.socket.close()).ok(),
        }
    }
}
