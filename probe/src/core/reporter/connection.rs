//! A socket inside someone else's process, which may close any descriptor and reuse its number.

use std::io::ErrorKind;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::time::Duration;

use accel_protocol::Address;
use socket2::{SockAddr, Socket, Type};

use crate::os::process::{self, socket_identity};

const CONNECT_TIMEOUT: Duration = Duration::from_millis(100);

/// The open sockets' descriptors and identities, for a forked child to close. There is one for each address.
static OPEN: [(AtomicI32, AtomicU64); 2] = [const { (AtomicI32::new(0), AtomicU64::new(0)) }; 2];

pub fn close_inherited() {
    for (descriptor, identity) in &OPEN {
        match descriptor.swap(0, Relaxed) {
            0 => {}
            descriptor => process::close_inherited(descriptor, identity.load(Relaxed)),
        }
    }
}

pub struct Connection {
    /// Only `None` while it is being dropped.
    socket: Option<Socket>,
    identity: u64,
    entry: &'static AtomicI32,
}

impl Connection {
    pub fn open(address: &Address) -> Option<Self> {
        let address = match address {
            Address::Abstract(name) => SockAddr::unix(format!("\0{name}")).ok()?,
            Address::Path(path) => SockAddr::unix(path).ok()?,
            Address::Tcp(socket) => SockAddr::from(*socket),
        };
        let mut socket = Socket::new(address.domain(), Type::STREAM, None).ok()?;
        if socket.as_raw_fd() <= libc::STDERR_FILENO {
            // The program has closed a standard stream, and what it prints must not come here.
            socket = socket.try_clone().ok()?;
        }
        let identity = socket_identity(socket.as_raw_fd())?;
        let (entry, entry_identity) = OPEN.iter().find(|(descriptor, _)| descriptor.load(Relaxed) == 0)?;
        entry_identity.store(identity, Relaxed);
        entry.store(socket.as_raw_fd(), Relaxed);
        let connection = Self { socket: Some(socket), identity, entry };
        let socket = connection.socket.as_ref()?;
        socket.connect_timeout(&address, CONNECT_TIMEOUT).ok()?;
        Some(connection)
    }

    fn socket(&self) -> Option<&Socket> {
        self.socket.as_ref().filter(|socket| socket_identity(socket.as_raw_fd()) == Some(self.identity))
    }

    /// How many bytes were taken, without waiting; `None` if the connection is lost.
    pub fn send(&self, bytes: &[u8]) -> Option<usize> {
        match self.socket()?.send_with_flags(bytes, libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Some(0),
            sent => sent.ok(),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.socket().is_none() {
            // The number is the program's now.
            let _ = self.socket.take().map(IntoRawFd::into_raw_fd);
        }
        self.socket = None;
        self.entry.store(0, Relaxed);
    }
}
