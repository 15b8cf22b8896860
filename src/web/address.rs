//! `--web.listen-address`, as node_exporter spells it.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;
use std::{fmt, io};

use socket2::{Domain, Socket, Type};

const BACKLOG: i32 = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenAddress {
    /// Empty for every interface.
    host: String,
    port: u16,
}

impl ListenAddress {
    pub fn bind(&self) -> io::Result<TcpListener> {
        if self.host.is_empty() {
            return match Socket::new(Domain::IPV6, Type::STREAM, None) {
                Ok(socket) => listen(socket, (Ipv6Addr::UNSPECIFIED, self.port).into()),
                Err(_no_ipv6) => bind((Ipv4Addr::UNSPECIFIED, self.port).into()),
            };
        }
        // As Go does, so that `localhost:21946` means the same here as to other exporters.
        let ipv4_first = (self.host.as_str(), self.port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
        bind(ipv4_first.ok_or(io::ErrorKind::AddrNotAvailable)?)
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    listen(Socket::new(Domain::for_address(address), Type::STREAM, None)?, address)
}

fn listen(socket: Socket, address: SocketAddr) -> io::Result<TcpListener> {
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "expected :PORT, HOST:PORT or [IPV6]:PORT, such as :21946";
        let (host, port) = text.rsplit_once(':').ok_or(FORMS)?;
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) if ipv6.contains(':') => ipv6,
            None if !host.contains([':', '/', '[', ']']) => host,
            _ => return Err(FORMS),
        };
        let port = port.parse().map_err(|_| "the port must be a number from 0 to 65535")?;
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::ListenAddress;

    #[test]
    fn the_usual_forms_read_back() {
        for text in [":21946", "127.0.0.1:0", "[::1]:9100", "localhost:80"] {
            assert_eq!(text.parse::<ListenAddress>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn other_forms_are_refused() {
        for text in ["", "21946", "localhost", ":65536", ":http", "::1:80", "[]:80", "http://localhost:80"] {
            assert!(text.parse::<ListenAddress>().is_err(), "{text}");
        }
    }
}
