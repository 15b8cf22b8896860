//! A scripted stand-in for a probe.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;

use accel_protocol::{Address, DeviceKind, HEADER, OperationKind, Record};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

pub struct Client(std::fs::File);

impl Client {
    /// Connects and says nothing.
    pub fn connect(address: &str) -> Self {
        let unix = |address: SocketAddrUnix| {
            let socket = rustix::net::socket_with(
                AddressFamily::UNIX,
                SocketType::STREAM,
                rustix::net::SocketFlags::CLOEXEC,
                None,
            )
            .unwrap();
            rustix::net::connect(&socket, &address).unwrap();
            socket
        };
        let socket: OwnedFd = match address.parse().unwrap() {
            Address::Abstract(name) => unix(SocketAddrUnix::new_abstract_name(name.as_bytes()).unwrap()),
            Address::Path(path) => unix(SocketAddrUnix::new(path).unwrap()),
            Address::Tcp(socket) => TcpStream::connect(socket).unwrap().into(),
        };
        Self(socket.into())
    }

    /// Introduces `app` with a GPU as device 0, and `kernels` as operations from 0.
    pub fn start<S: AsRef<str>>(address: &str, app: &str, kernels: &[S]) -> Self {
        let mut client = Self::connect(address);
        client.write(HEADER).unwrap();
        client.send([
            Record::Hello { pid: u32::MAX, app: app.into() },
            Record::Device { id: 0, name: "Test GPU".into(), vendor: "Test".into(), kind: DeviceKind::Gpu, pci: None },
        ]);
        let kind = |name: &S| OperationKind::Kernel(name.as_ref().into());
        client.send((0..).zip(kernels).map(|(id, name)| Record::Operation { id, device: 0, kind: kind(name) }));
        client
    }

    pub fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.0.write_all(bytes)
    }

    pub fn send(&mut self, records: impl IntoIterator<Item = Record>) {
        let mut bytes = Vec::new();
        records.into_iter().for_each(|record| record.encode(&mut bytes));
        self.write(&bytes).unwrap();
    }

    /// Returns once the exporter has let the connection go.
    pub fn end(mut self) {
        rustix::net::shutdown(&self.0, rustix::net::Shutdown::Write).unwrap();
        self.0.read_to_end(&mut Vec::new()).unwrap();
    }

    /// One launch at `at`, timed at `nanoseconds` and waited for.
    pub fn launch(&mut self, operation: u32, at: u64, nanoseconds: u64) {
        let (wait, duration, device_start) = (Some(0), Some(nanoseconds), Some(at));
        self.send([
            Record::Launches { operation, at, exact: true, count: 1, work: 64 },
            Record::Timing { operation, enqueued_at: at, wait, duration, device_start, weight: 1, work: 64 },
            Record::Host { at: at + nanoseconds, waiting: nanoseconds, cpu: 0 },
        ]);
    }
}
