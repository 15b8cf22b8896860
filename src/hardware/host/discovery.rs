//! One discovery by one driver: what it looked at, claimed and advises.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{Errno, Result};

use super::footprint::{Footprint, Look, Question, children, digest, target};
use super::machine::Machine;
use crate::hardware::Settings;

/// Something that keeps a reading from the user, and what would put it right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub problem: String,
    pub fix: String,
}

/// Cheap to clone, and may be kept by a source.
#[derive(Clone)]
pub struct Host(Arc<Survey>);

struct Survey {
    machine: Arc<Machine>,
    driver: &'static str,
    footprint: Mutex<Footprint>,
    advice: Mutex<Vec<Advice>>,
}

impl Host {
    pub(in crate::hardware) fn new(machine: &Arc<Machine>, driver: &'static str) -> Self {
        let (footprint, advice) = Default::default();
        Self(Arc::new(Survey { machine: machine.clone(), driver, footprint, advice }))
    }

    pub fn settings(&self) -> &Settings {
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
    pub(in crate::hardware) fn survey<T>(&self, discover: impl FnOnce(&Self) -> T) -> T {
        self.0.machine.claims.lock().retain(|_, driver| *driver != self.0.driver);
        let found = discover(self);
        if !self.0.machine.thorough {
            self.0.footprint.lock().close();
        }
        found
    }

    pub(super) fn claim(&self, path: PathBuf) {
        self.0.machine.claims.lock().entry(path).or_insert(self.0.driver);
    }

    pub(super) fn claimed_by_another(&self, path: &Path) -> bool {
        self.0.machine.claims.lock().get(path).is_some_and(|driver| *driver != self.0.driver)
    }

    pub(super) fn noted<T: Hash>(&self, question: Question, path: &Arc<Path>, answer: Result<T>) -> Result<T> {
        self.0.footprint.lock().note(question, path, &answer);
        answer
    }

    pub(in crate::hardware) fn looks(&self) -> Vec<Look> {
        self.0.footprint.lock().looks.clone()
    }

    pub(in crate::hardware) fn has_changed(&self) -> bool {
        let looks = self.0.footprint.lock().next_looks();
        let files = &self.machine().files;
        looks.iter().any(|Look { question, path, answer }| {
            let again = match question {
                Question::Opens => digest(&files.probe(path)),
                Question::Content => digest(&files.read_once(path)),
                Question::Children => digest(&children(path)),
                Question::Target => digest(&target(path)),
                Question::Claimed => digest(&Ok(self.claimed_by_another(path))),
            };
            // Running out of descriptors for a moment says nothing about the hardware.
            again != *answer && !matches!(again, Err(Errno::MFILE | Errno::NFILE))
        })
    }
}
