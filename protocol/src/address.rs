//! Where an exporter listens for probes.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

pub const DEFAULT_ADDRESS: &str = "@accel-exporter";

/// What fits in `sockaddr_un` beside a NUL.
const MAX_UNIX_NAME_BYTES: usize = 107;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `@name`, held without the `@`.
    Abstract(String),
    /// A Unix socket in the file system.
    Path(PathBuf),
    /// `tcp:127.0.0.1:PORT`.
    Tcp(SocketAddr),
}

impl Default for Address {
    fn default() -> Self {
        Self::Abstract(DEFAULT_ADDRESS[1..].to_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressError {
    UnknownForm,
    BadTcp,
    TooLong,
}

impl fmt::Display for AddressError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownForm => write!(f, "expected @NAME, a socket's path such as /run/probe.sock, or tcp:IP:PORT"),
            Self::BadTcp => write!(f, "expected an IP address and a port, as in tcp:127.0.0.1:21947"),
            Self::TooLong => write!(f, "a Unix socket's name holds at most {MAX_UNIX_NAME_BYTES} bytes"),
        }
    }
}

impl std::error::Error for AddressError {}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim();
        if let Some((scheme, socket)) = text.split_once(':')
            && scheme.eq_ignore_ascii_case("tcp")
        {
            let socket = socket.trim_start_matches("//");
            let parsed = match socket.strip_prefix("localhost:") {
                Some(port) => port.parse().ok().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))),
                None => socket.parse().ok(),
            };
            return parsed.map(Self::Tcp).ok_or(AddressError::BadTcp);
        }
        let name = text.strip_prefix('@');
        match name.unwrap_or(text) {
            "" => Err(AddressError::UnknownForm),
            long if long.len() > MAX_UNIX_NAME_BYTES => Err(AddressError::TooLong),
            text if name.is_some() => Ok(Self::Abstract(text.to_owned())),
            // `127.0.0.1:21947` is a TCP address that lacks its prefix, not a file.
            text if text.contains(':') && !text.contains('/') => Err(AddressError::UnknownForm),
            path => Ok(Self::Path(path.into())),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Abstract(name) => write!(f, "@{name}"),
            Self::Path(path) => write!(f, "{}", path.display()),
            Self::Tcp(socket) => write!(f, "tcp:{socket}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Address, AddressError, DEFAULT_ADDRESS};

    #[test]
    fn each_form_is_shown_as_it_is_typed() {
        for text in ["@a:b", "/run/probe.sock", "probe.sock", "tcp:127.0.0.1:21947", "tcp:[::1]:1"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        assert_eq!(DEFAULT_ADDRESS.parse(), Ok(Address::default()));
        assert_eq!(" TCP://localhost:9\r".parse::<Address>(), "tcp:127.0.0.1:9".parse());
    }

    #[test]
    fn mistakes_are_named() {
        for text in ["", "@", "127.0.0.1:21947", ":21947"] {
            assert_eq!(text.parse::<Address>(), Err(AddressError::UnknownForm), "{text}");
        }
        assert_eq!("tcp:21947".parse::<Address>(), Err(AddressError::BadTcp));
        assert_eq!("/x".repeat(54).parse::<Address>(), Err(AddressError::TooLong));
    }
}
