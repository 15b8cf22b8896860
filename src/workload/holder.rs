//! Who listens on a probes' socket.

use std::fmt;
use std::os::fd::AsFd;

use accel_protocol::Address;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::socket::peer_credentials;

pub struct Holder {
    /// 0 in a PID namespace that cannot be seen from here.
    pid: i32,
    uid: u32,
}

impl Holder {
    /// It sends nothing, and never waits. `None` for TCP, which does not tell.
    pub fn of(address: &Address) -> std::io::Result<Option<Self>> {
        let name = match address {
            Address::Abstract(name) => SocketAddrUnix::new_abstract_name(name.as_bytes())?,
            Address::Path(path) => SocketAddrUnix::new(path)?,
            Address::Tcp(_) => return Ok(None),
        };
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let stream = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        rustix::net::connect(&stream, &name)?;
        Ok(peer_credentials::of(stream.as_fd()).map(|(pid, uid)| Self { pid, uid }))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (users, uid) = (std::fs::read_to_string("/etc/passwd").unwrap_or_default(), self.uid.to_string());
        match users.lines().find(|line| line.split(':').nth(2) == Some(&uid)).and_then(|line| line.split_once(':')) {
            Some((name, _)) => write!(out, "user {name} (uid {uid})")?,
            None => write!(out, "uid {uid}")?,
        }
        if self.pid > 0 { write!(out, ", process {}", self.pid) } else { Ok(()) }
    }
}
