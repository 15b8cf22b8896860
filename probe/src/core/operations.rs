//! Operations: a kernel name or a direction of transfer, on one device. They are never freed.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Direction, Message, OperationKind, Record, shorten};

use super::budget::{Sampler, always_timed_duration};
use super::devices::MAX_DEVICES;
use super::key_cache::KeyCache;
use super::lock::Lock;
use super::unsent::Unsent;
use crate::os::clock;

/// Kernels past either limit are reported together.
const MAX_NAMES: usize = 1024;
const MAX_KERNEL_OPERATIONS: usize = 2048;
/// With room on each device for the transfers and every API's fixed names.
const MAX_OPERATIONS: usize = MAX_KERNEL_OPERATIONS + MAX_DEVICES * 16;
const NO_NAME: u16 = u16::MAX;

/// What a command does, whatever the device.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Transfer(Direction),
    /// By its name's number.
    Kernel(u16),
    /// Reported as a kernel of this name, whatever the limits.
    Fixed(&'static str),
    CopyBetweenDevices,
}

impl Subject {
    #[inline(always)]
    pub fn key(self) -> u64 {
        match self {
            Self::Transfer(direction) => direction as u64,
            Self::Kernel(number) => Direction::ALL.len() as u64 + u64::from(number),
            Self::Fixed(name) => name.as_ptr().addr() as u64,
            Self::CopyBetweenDevices => Direction::ALL.len() as u64 + u64::from(NO_NAME) + 1,
        }
    }
}

/// What a launch touches comes first, in one cache line.
#[repr(C, align(64))]
pub struct Operation {
    pub timing: Sampler,
    pub stamping: Sampler,
    pub seed: AtomicU64,
    pub unsent: Unsent,
    mean_duration: AtomicU64,
    pub id: u16,
    device: u8,
    /// A kernel's; empty for a transfer.
    name: &'static str,
    pub direction: Option<Direction>,
    is_between_devices: bool,
}

impl Operation {
    pub fn define(&self, out: &mut Vec<u8>) {
        let kind = self.direction.map_or_else(|| OperationKind::Kernel(self.name.into()), OperationKind::Transfer);
        Record::Operation { id: self.id.into(), device: self.device.into(), kind }.encode(out);
        if self.is_between_devices {
            Message::BetweenDevices { operation: self.id.into() }.encode(out);
        }
    }

    pub fn is_always_timed(&self) -> bool {
        self.mean_duration.load(Relaxed) >= always_timed_duration()
    }

    pub fn usual_duration(&self) -> u64 {
        self.mean_duration.load(Relaxed)
    }

    pub fn note_duration(&self, duration: u64) {
        // Capped, so that it takes several long runs in a row to make a kernel long, and not one outlier.
        let (capped, before) =
            (duration.min(always_timed_duration().saturating_mul(2)), self.mean_duration.load(Relaxed));
        self.mean_duration.store(before - before / 4 + capped / 4, Relaxed);
        if self.timing.period() != 1 && self.is_always_timed() {
            self.timing.reset();
        }
    }

    pub fn reset_samplers(&self) {
        self.timing.reset();
        self.stamping.reset();
    }
}

struct Registry {
    names: Vec<&'static str>,
    numbers: BTreeMap<&'static str, u16>,
    ids: BTreeMap<(Subject, u8), u16>,
}

static REGISTRY: Lock<Registry> =
    Lock::new(Registry { names: Vec::new(), numbers: BTreeMap::new(), ids: BTreeMap::new() });
static OPERATIONS: [OnceLock<Box<Operation>>; MAX_OPERATIONS] = [const { OnceLock::new() }; MAX_OPERATIONS];
static KERNEL_NUMBERS: KeyCache<4096> = KeyCache::new();
static OPERATION_IDS: KeyCache<2048> = KeyCache::new();

#[inline(always)]
pub fn get(id: usize) -> Option<&'static Operation> {
    OPERATIONS.get(id)?.get().map(Box::as_ref)
}

pub fn all() -> impl Iterator<Item = &'static Operation> {
    (0..).map_while(get)
}

/// `None` if the kernel with this key has to be named, for the first time or again.
#[inline(always)]
pub fn kernel(key: u64) -> Option<Subject> {
    KERNEL_NUMBERS.get(key).map(Subject::Kernel)
}

/// Replaces what the key stood for, since drivers reuse handles. The name is empty if it is not known.
pub fn name_kernel(key: u64, name: &str) -> Option<Subject> {
    let number = REGISTRY.with(|registry| Some(registry.number(&shorten(name))))?;
    KERNEL_NUMBERS.insert(key, number);
    Some(Subject::Kernel(number))
}

/// Gives a kernel that has been named another key.
pub fn alias(key: u64, subject: Subject) {
    if let Subject::Kernel(number) = subject {
        KERNEL_NUMBERS.insert(key, number);
    }
}

#[inline(always)]
pub fn find_or_add(subject: Subject, device: u8) -> Option<&'static Operation> {
    #[cold]
    fn look_up(key: u64, subject: Subject, device: u8) -> Option<u16> {
        REGISTRY.with(|registry| registry.id(subject, device)).inspect(|id| OPERATION_IDS.insert(key, *id))
    }
    let key = subject.key() << 8 | u64::from(device);
    get(OPERATION_IDS.get(key).or_else(|| look_up(key, subject, device))?.into())
}

impl Registry {
    fn number(&mut self, name: &str) -> u16 {
        if !name.is_empty() && self.names.len() < MAX_NAMES && !self.numbers.contains_key(name) {
            let name: &'static str = Box::leak(name.into());
            self.numbers.insert(name, self.names.len() as u16);
            self.names.push(name);
        }
        self.numbers.get(name).copied().unwrap_or(NO_NAME)
    }

    fn id(&mut self, subject: Subject, device: u8) -> Option<u16> {
        if let Some(id) = self.ids.get(&(subject, device)) {
            return Some(*id);
        }
        let id = self.ids.len();
        let (name, direction) = match subject {
            Subject::Transfer(direction) => ("", Some(direction)),
            Subject::CopyBetweenDevices => ("", Some(Direction::Copy)),
            Subject::Fixed(name) => (name, None),
            Subject::Kernel(number) => match self.names.get(usize::from(number)) {
                Some(name) if id < MAX_KERNEL_OPERATIONS => (*name, None),
                _ => return self.id(Subject::Fixed("(other kernels)"), device),
            },
        };
        OPERATIONS.get(id)?.get_or_init(|| {
            let (timing, stamping, unsent, mean_duration) = Default::default();
            let (seed, id) = (clock::monotonic().into(), id as u16);
            let is_between_devices = subject == Subject::CopyBetweenDevices;
            Box::new(Operation {
                timing,
                stamping,
                seed,
                unsent,
                mean_duration,
                id,
                device,
                name,
                direction,
                is_between_devices,
            })
        });
        self.ids.insert((subject, device), id as u16);
        Some(id as u16)
    }
}
