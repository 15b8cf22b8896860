//! Stands in for the exporter, and keeps every record.

use std::collections::{BTreeMap, HashMap};
use std::io::{ErrorKind, Read};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use accel_protocol::{Address, Decoder, LossReason, OperationKind, Record};

type Accept = Box<dyn Fn() -> std::io::Result<Box<dyn Read + Send>> + Send + Sync>;

pub struct Receiver {
    pub address: String,
    accept: Accept,
    connections: Vec<Connection>,
}

struct Connection {
    stream: Box<dyn Read + Send>,
    bytes: Vec<u8>,
}

pub fn private_address() -> String {
    format!("@accel-test-{:x}", fastrand::u64(..))
}

macro_rules! accept_from {
    ($listener:expr) => {{
        let listener = $listener;
        listener.set_nonblocking(true).unwrap();
        Box::new(move || {
            let (stream, _) = listener.accept()?;
            stream.set_nonblocking(true)?;
            Ok(Box::new(stream))
        })
    }};
}

impl Receiver {
    /// It reads nothing until it is polled.
    pub fn bind(address: &str) -> Self {
        let mut address = address.to_owned();
        let accept: Accept = match address.parse().unwrap() {
            Address::Abstract(name) => {
                accept_from!(UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap())
            }
            Address::Path(path) => accept_from!(UnixListener::bind(path).unwrap()),
            Address::Tcp(socket) => {
                let listener = TcpListener::bind(socket).unwrap();
                address = Address::Tcp(listener.local_addr().unwrap()).to_string();
                accept_from!(listener)
            }
        };
        Self { address, accept, connections: Vec::new() }
    }

    pub fn poll(&mut self) -> &Self {
        while let Ok(stream) = (self.accept)() {
            self.connections.push(Connection { stream, bytes: Vec::new() });
        }
        for Connection { stream, bytes } in &mut self.connections {
            assert!(stream.read_to_end(bytes).err().is_none_or(|error| error.kind() == ErrorKind::WouldBlock));
        }
        self
    }

    pub fn heard(&self) -> Heard {
        let mut heard = Heard::default();
        self.connections.iter().for_each(|connection| heard.add_connection(&connection.bytes));
        heard
    }
}

#[derive(Debug, Default)]
pub struct Operation {
    pub launches: u64,
    pub stamps: u64,
    pub work: u64,
    pub timings: Vec<Timing>,
    /// The PCI addresses of the devices that it was launched on.
    pub devices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub wait: Option<u64>,
    pub duration: Option<u64>,
    pub weight: u32,
}

/// All connections together. Transfers are named `[read]` and so on.
#[derive(Debug, Default)]
pub struct Heard {
    pub apps: Vec<String>,
    pub operations: BTreeMap<String, Operation>,
    pub losses: BTreeMap<LossReason, u64>,
    /// Devices, temperatures, host records and frame marks.
    pub others: Vec<Record>,
}

impl Heard {
    /// Checks on the way that the stream greets first and defines each id before it uses it.
    fn add_connection(&mut self, mut bytes: &[u8]) {
        let (mut decoder, mut devices, mut names) = (Decoder::default(), HashMap::new(), HashMap::new());
        let mut records = std::iter::from_fn(|| decoder.decode(&mut bytes).unwrap());
        match records.next() {
            Some(Record::Hello { app, .. }) => self.apps.push(app),
            other => return assert_eq!(other, None),
        }
        for record in records {
            match record {
                Record::Operation { id, device, kind } => {
                    let address: &Option<String> = &devices[&device];
                    let name = match kind {
                        OperationKind::Kernel(name) => name,
                        OperationKind::Transfer(direction) => format!("[{}]", direction.name()),
                    };
                    assert_eq!(names.insert(id, (name, address.clone())), None);
                }
                Record::Launches { operation, exact, count, work, .. } => {
                    let (name, address) = names[&operation].clone();
                    let total = self.operations.entry(name).or_default();
                    total.devices.extend(address.filter(|address| !total.devices.contains(address)));
                    total.launches += count;
                    total.stamps += u64::from(exact && count == 1);
                    total.work += work;
                }
                Record::Timing { operation, wait, duration, weight, .. } => {
                    let total = self.operations.entry(names[&operation].0.clone()).or_default();
                    total.timings.push(Timing { wait, duration, weight });
                }
                Record::Losses { reason, count } => *self.losses.entry(reason).or_default() += count,
                other => {
                    if let Record::Device { id, pci, .. } = other {
                        devices.insert(id, pci.map(|address| address.to_string()));
                    }
                    self.others.push(other);
                }
            }
        }
    }

    /// Each name with how often it was launched and timed.
    pub fn counts(&self) -> Vec<(&str, u64, usize)> {
        self.operations.iter().map(|(name, total)| (name.as_str(), total.launches, total.timings.len())).collect()
    }

    pub fn launches(&self, name: &str) -> u64 {
        self.operations.get(name).map_or(0, |total| total.launches)
    }

    pub fn lost(&self, reason: LossReason) -> u64 {
        self.losses.get(&reason).copied().unwrap_or(0)
    }

    pub fn count(&self, wanted: impl Fn(&Record) -> bool) -> usize {
        self.others.iter().filter(|record| wanted(record)).count()
    }
}
