//! One discovery by one driver: what it looked at, claimed and advises.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{Errno, Result};

use super::access_log::{Access, AccessKind, AccessLog, children, digest, target};
use super::machine::Machine;
use crate::hardware::HardwareSettings;

/// Something that keeps a reading from the user, and what would put it right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub problem: String,
    pub fix: String,
}

/// Cheap to clone, and may be kept by a source.
#[derive(Clone)]
pub struct Host(Arc<Discovery>);

struct Discovery {
    machine: Arc<Machine>,
    driver: &'static str,
    access_log: Mutex<AccessLog>,
    advice: Mutex<Vec<Advice>>,
}

impl Host {
    pub(in crate::hardware) fn new(machine: &Arc<Machine>, driver: &'static str) -> Self {
        let (access_log, advice) = Default::default();
        Self(Arc::new(Discovery { machine: machine.clone(), driver, access_log, advice }))
    }

    pub fn settings(&self) -> &HardwareSettings {
        &self.0.machine.settings
    }

    /// Tells `doctor` of a problem. Files that are refused or that block are reported without this.
    pub fn advise(&self, problem: impl Into<String>, fix: impl Into<String>) {
        let advice = Advice { problem: problem.into(), fix: fix.into() };
        let mut given = self.0.advice.lock();
        if !given.contains(&advice) {
            given.push(advice);
        }
    }

    pub(in crate::hardware) fn machine(&self) -> &Arc<Machine> {
        &self.0.machine
    }

    pub(in crate::hardware) fn advice(&self) -> Vec<Advice> {
        self.0.advice.lock().clone()
    }

    /// Runs a discovery, noting what it looks at. Its claims replace the driver's earlier ones.
    pub(in crate::hardware) fn discover<T>(&self, discover: impl FnOnce(&Self) -> T) -> T {
        self.0.machine.claims.lock().retain(|_, driver| *driver != self.0.driver);
        let found = discover(self);
        if !self.0.machine.thorough {
            self.0.access_log.lock().close();
        }
        found
    }

    pub(super) fn claim(&self, path: PathBuf) {
        self.0.machine.claims.lock().entry(path).or_insert(self.0.driver);
    }

    pub(super) fn claimed_by_another(&self, path: &Path) -> bool {
        self.0.machine.claims.lock().get(path).is_some_and(|driver| *driver != self.0.driver)
    }

    pub(super) fn noted<T: Hash>(&self, kind: AccessKind, path: &Arc<Path>, answer: Result<T>) -> Result<T> {
        self.0.access_log.lock().note(kind, path, &answer);
        answer
    }

    pub(in crate::hardware) fn accesses(&self) -> Vec<Access> {
        self.0.access_log.lock().accesses.clone()
    }

    pub(in crate::hardware) fn has_changed(&self) -> bool {
        let accesses = self.0.access_log.lock().next_batch();
        let files = &self.machine().files;
        accesses.iter().any(|Access { kind, path, answer }| {
            let again = match kind {
                AccessKind::Opens => digest(&files.probe(path)),
                AccessKind::Content => digest(&files.read_once(path)),
                AccessKind::Children => digest(&children(path)),
                AccessKind::Target => digest(&target(path)),
                AccessKind::Claimed => digest(&Ok(self.claimed_by_another(path))),
            };
            // Running out of descriptors for a moment says nothing about the hardware.
            again != *answer && !matches!(again, Err(Errno::MFILE | Errno::NFILE))
        })
    }
}
