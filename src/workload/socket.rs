//! A listening socket for probes, and what the kernel says of its peers.

use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use accel_protocol::Address;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use socket2::{SockRef, TcpKeepalive};

/// After this long, the kernel asks whether a peer is still there.
const QUIET: Duration = Duration::from_secs(60);

pub struct Socket {
    /// `None` while another process has the address.
    fd: Option<OwnedFd>,
    address: Address,
    listening: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Process {
        pid: i32,
        uid: u32,
    },
    /// Over loopback TCP, where only the peer can say which process it is.
    Loopback,
    /// On another host, or in a PID namespace that cannot be seen from here.
    Unknown,
}

impl Socket {
    pub fn bind(address: &Address) -> io::Result<Self> {
        let mut address = address.clone();
        let fd = match &mut address {
            Address::Abstract(name) => {
                let fd = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
                rustix::net::bind(&fd, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
                rustix::net::listen(&fd, 1024)?;
                fd
            }
            Address::Path(path) => bind_path(path)?.into(),
            Address::Tcp(socket) => {
                let listener = TcpListener::bind(*socket)?;
                *socket = listener.local_addr()?;
                listener.into()
            }
        };
        rustix::io::ioctl_fionbio(&fd, true)?;
        Ok(Self { fd: Some(fd), address, listening: Arc::new(true.into()) })
    }

    /// One that its receiver binds as soon as the address is free.
    pub fn awaiting(address: Address) -> Self {
        Self { fd: None, address, listening: Arc::default() }
    }

    /// Stays up to date.
    pub fn listening(&self) -> Arc<AtomicBool> {
        self.listening.clone()
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.fd.as_ref().map(OwnedFd::as_fd)
    }

    pub(super) fn bind_if_awaiting(&mut self) {
        if self.fd.is_none()
            && let Ok(mut bound) = Self::bind(&self.address)
        {
            self.fd = bound.fd.take();
            self.listening.store(true, Ordering::Relaxed);
            tracing::info!("programs report to {}", self.address);
        }
    }

    /// With the real port, if 0 was asked for.
    pub fn address(&self) -> &Address {
        &self.address
    }

    pub(super) fn accept(&self) -> rustix::io::Result<(OwnedFd, Peer)> {
        let (stream, from) = rustix::net::acceptfrom_with(
            self.fd().ok_or(rustix::io::Errno::AGAIN)?,
            SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
        )?;
        let peer = if let Address::Tcp(_) = self.address {
            // Nothing is ever sent to a probe, so one whose board lost power would count as running for good.
            let _ = SockRef::from(&stream)
                .set_tcp_keepalive(&TcpKeepalive::new().with_time(QUIET).with_interval(QUIET / 6));
            let from = from.and_then(|from| std::net::SocketAddr::try_from(from).ok());
            if from.is_some_and(|from| from.ip().is_loopback()) { Peer::Loopback } else { Peer::Unknown }
        } else {
            peer_credentials::of(stream.as_fd())
                .filter(|&(pid, _)| pid > 0)
                .map_or(Peer::Unknown, |(pid, uid)| Peer::Process { pid, uid })
        };
        Ok((stream, peer))
    }
}

/// rustix's wrapper cannot hold the process id 0 that a peer in a foreign namespace has.
#[allow(unsafe_code)]
pub(super) mod peer_credentials {
    use std::os::fd::{AsRawFd, BorrowedFd};

    pub fn of(stream: BorrowedFd) -> Option<(i32, u32)> {
        let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let mut size = size_of::<libc::ucred>() as libc::socklen_t;
        // SAFETY: the descriptor is open, and `peer` has the size that `size` states.
        let status = unsafe {
            libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
        };
        (status == 0).then_some((peer.pid, peer.uid))
    }
}

fn bind_path(path: &Path) -> io::Result<UnixListener> {
    let is_socket = path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket());
    let left_by_a_crash = || UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
    if is_socket && left_by_a_crash() {
        std::fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    // Any user's program may report; the folder's mode narrows that.
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o666))?;
    Ok(listener)
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let (Address::Path(path), Some(_)) = (&self.address, &self.fd) {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Address, SockRef, Socket};

    #[test]
    fn a_remote_probe_is_asked_whether_it_is_still_there() {
        let socket = Socket::bind(&"tcp:127.0.0.1:0".parse().unwrap()).unwrap();
        let Address::Tcp(address) = socket.address() else { panic!() };
        let _probe = std::net::TcpStream::connect(address).unwrap();
        let (stream, _) = std::iter::repeat_with(|| socket.accept()).flatten().next().unwrap();
        assert!(SockRef::from(&stream).keepalive().unwrap());
    }
}
