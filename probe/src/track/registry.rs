//! Operations: a kernel name or a direction of transfer, on one device. They are never freed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use accel_protocol::{Direction, OperationKind, Record, shorten};
use opencl_sys::CL_KERNEL_FUNCTION_NAME;

use super::budget::Gate;
use super::devices::MAX_DEVICES;
use super::handle_cache::HandleCache;
use super::unsent::Unsent;
use crate::lock;
use crate::opencl::functions::Slot;
use crate::opencl::{Handle, Visit};
use crate::os::clock;

/// Kernels past either limit are reported together.
const MAX_NAMES: usize = 1024;
const MAX_NAMED_OPERATIONS: usize = 2048;
const MAX_OPERATIONS: usize = MAX_NAMED_OPERATIONS + MAX_DEVICES * SubjectId::FIRST_NAMED as usize;

/// What a command does, whatever the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubjectId(u16);

impl SubjectId {
    // Transfers come before these. No kernel's name can hold a bracket.
    pub const NATIVE_KERNEL: Self = Self(16);
    pub const COMMAND_BUFFER: Self = Self(17);
    const OTHER_KERNELS: Self = Self(18);
    const FIRST_NAMED: u16 = 19;

    pub const fn transfer(direction: Direction) -> Self {
        Self(direction as u16)
    }

    pub fn key(self) -> u64 {
        self.0.into()
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Kernel(&'static str),
    Transfer(Direction),
}

/// What a launch touches comes first, in one cache line.
#[repr(C, align(64))]
pub struct Operation {
    pub timing: Gate,
    pub stamping: Gate,
    pub seed: AtomicU64,
    pub unsent: Unsent,
    /// A running mean of its durations.
    pub typical: AtomicU64,
    pub id: u16,
    pub device: u8,
    kind: Kind,
}

impl Operation {
    pub fn is_transfer(&self) -> bool {
        matches!(self.kind, Kind::Transfer(_))
    }

    pub fn definition(&self) -> Record {
        let kind = match self.kind {
            Kind::Kernel(name) => OperationKind::Kernel(name.to_owned()),
            Kind::Transfer(direction) => OperationKind::Transfer(direction),
        };
        Record::Operation { id: self.id.into(), device: self.device.into(), kind }
    }
}

pub(super) struct Registry {
    names: Vec<&'static str>,
    by_name: BTreeMap<&'static str, SubjectId>,
    operations: BTreeMap<(SubjectId, u8), u16>,
}

pub(super) static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { names: Vec::new(), by_name: BTreeMap::new(), operations: BTreeMap::new() });
static OPERATIONS: [OnceLock<Box<Operation>>; MAX_OPERATIONS] = [const { OnceLock::new() }; MAX_OPERATIONS];
static KERNEL_SUBJECTS: HandleCache<4096> = HandleCache::new();
static OPERATION_IDS: HandleCache<2048> = HandleCache::new();

#[inline(always)]
pub fn get(id: usize) -> Option<&'static Operation> {
    OPERATIONS.get(id)?.get().map(Box::as_ref)
}

pub fn all() -> impl Iterator<Item = &'static Operation> {
    (0..).map_while(get)
}

pub fn kernel_subject(visit: &Visit, kernel: Handle) -> Option<SubjectId> {
    KERNEL_SUBJECTS.get(kernel.key()).map(SubjectId).or_else(|| learn_kernel(visit, kernel))
}

#[cold]
pub fn learn_kernel(visit: &Visit, kernel: Handle) -> Option<SubjectId> {
    if kernel.is_null() {
        return None;
    }
    let name = visit.text(Slot::clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME).filter(|name| !name.is_empty());
    let subject = name.map_or(SubjectId::OTHER_KERNELS, |name| lock(&REGISTRY).name(&shorten(&name)));
    KERNEL_SUBJECTS.insert(kernel.key(), subject.0);
    Some(subject)
}

fn operation_key(subject: SubjectId, device: u8) -> u64 {
    subject.key() << 8 | u64::from(device)
}

/// Only from the caches.
#[inline(always)]
pub fn cached_kernel_operation(kernel: Handle, device: u8) -> Option<&'static Operation> {
    get(OPERATION_IDS.get(operation_key(SubjectId(KERNEL_SUBJECTS.get(kernel.key())?), device))?.into())
}

pub fn operation(subject: SubjectId, device: u8) -> Option<&'static Operation> {
    let key = operation_key(subject, device);
    let learn = || lock(&REGISTRY).operation(subject, device).inspect(|id| OPERATION_IDS.insert(key, *id));
    get(OPERATION_IDS.get(key).or_else(learn)?.into())
}

impl Registry {
    fn name(&mut self, name: &str) -> SubjectId {
        match self.by_name.get(name) {
            Some(known) => *known,
            None if self.names.len() == MAX_NAMES => SubjectId::OTHER_KERNELS,
            None => {
                let name: &'static str = Box::leak(name.into());
                let subject = SubjectId(SubjectId::FIRST_NAMED + self.names.len() as u16);
                self.names.push(name);
                self.by_name.insert(name, subject);
                subject
            }
        }
    }

    fn operation(&mut self, subject: SubjectId, device: u8) -> Option<u16> {
        if let Some(id) = self.operations.get(&(subject, device)) {
            return Some(*id);
        }
        let id = self.operations.len();
        let kind = match subject {
            SubjectId::NATIVE_KERNEL => Kind::Kernel("(native kernel)"),
            SubjectId::COMMAND_BUFFER => Kind::Kernel("(command buffer)"),
            SubjectId::OTHER_KERNELS => Kind::Kernel("(other kernels)"),
            SubjectId(SubjectId::FIRST_NAMED..) if id >= MAX_NAMED_OPERATIONS => {
                return self.operation(SubjectId::OTHER_KERNELS, device);
            }
            SubjectId(named @ SubjectId::FIRST_NAMED..) => {
                Kind::Kernel(self.names.get(usize::from(named - SubjectId::FIRST_NAMED))?)
            }
            _ => Kind::Transfer(Direction::ALL.into_iter().find(|way| SubjectId::transfer(*way) == subject)?),
        };
        OPERATIONS.get(id)?.get_or_init(|| {
            let (timing, stamping, unsent, typical) = Default::default();
            let seed = clock::monotonic().into();
            Box::new(Operation { timing, stamping, seed, unsent, typical, id: id as u16, device, kind })
        });
        self.operations.insert((subject, device), id as u16);
        Some(id as u16)
    }
}
