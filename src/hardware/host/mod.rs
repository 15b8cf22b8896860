//! A driver's view of the machine. Every look at a file goes through here, so that it can be watched for
//! blocking, repeated to notice changes, explained by `doctor`, and saved in a capture.

mod attribute;
mod files;
mod footprint;
mod node;
mod slow;
mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub use self::attribute::Attribute;
use self::files::Files;
pub use self::files::Journal;
use self::footprint::Footprint;
pub use self::footprint::{Look, Question};
pub use self::node::Node;
pub(super) use self::watch::{Round, Watch};
use super::Settings;
use super::sleep::Rest;

/// Something that keeps a reading from the user, and what would put it right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub problem: String,
    pub fix: String,
}

/// What all drivers share.
pub(super) struct Machine {
    pub settings: Settings,
    pub files: Arc<Files>,
    /// Whether looks are noted after discovery too, which only a short run can afford.
    thorough: bool,
    claims: Mutex<HashMap<PathBuf, &'static str>>,
    pub rests: Mutex<HashMap<PathBuf, Weak<Mutex<Rest>>>>,
}

impl Machine {
    pub fn new(mut settings: Settings, thorough: bool) -> Arc<Self> {
        // Resolved links are compared with, and stripped of, these roots.
        for root in [&mut settings.sysfs, &mut settings.procfs] {
            if let Ok(resolved) = root.canonicalize() {
                *root = resolved;
            }
        }
        let files = Arc::new(Files::new(thorough));
        Arc::new(Self { settings, files, thorough, claims: Mutex::default(), rests: Mutex::default() })
    }
}

/// Cheap to clone, and may be kept by a source.
#[derive(Clone)]
pub struct Host(Arc<Survey>);

/// One discovery by one driver.
struct Survey {
    machine: Arc<Machine>,
    driver: &'static str,
    footprint: Mutex<Footprint>,
    advice: Mutex<Vec<Advice>>,
}

impl Host {
    pub(super) fn new(machine: &Arc<Machine>, driver: &'static str) -> Self {
        let (footprint, advice) = Default::default();
        Self(Arc::new(Survey { machine: machine.clone(), driver, footprint, advice }))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.machine.settings
    }

    /// A path below `/sys`, which need not exist.
    pub fn sys(&self, path: impl AsRef<Path>) -> Node {
        Node::new(self.clone(), self.settings().sysfs.join(path))
    }

    /// A path below `/proc`, which need not exist.
    pub fn proc(&self, path: impl AsRef<Path>) -> Node {
        Node::new(self.clone(), self.settings().procfs.join(path))
    }

    /// Tells `doctor` of a problem. Files that are refused or that block are reported without this.
    pub fn advise(&self, problem: impl Into<String>, fix: impl Into<String>) {
        let advice = Advice { problem: problem.into(), fix: fix.into() };
        let mut given = self.0.advice.lock();
        if !given.contains(&advice) {
            given.push(advice);
        }
    }

    pub(super) fn machine(&self) -> &Arc<Machine> {
        &self.0.machine
    }

    pub(super) fn advice(&self) -> Vec<Advice> {
        self.0.advice.lock().clone()
    }

    /// Runs a discovery, noting what it looks at. Its claims replace the driver's earlier ones.
    pub(super) fn survey<T>(&self, discover: impl FnOnce(&Self) -> T) -> T {
        self.0.machine.claims.lock().retain(|_, driver| *driver != self.0.driver);
        let found = discover(self);
        if !self.0.machine.thorough {
            self.0.footprint.lock().close();
        }
        found
    }

    fn claim(&self, path: PathBuf) {
        self.0.machine.claims.lock().entry(path).or_insert(self.0.driver);
    }

    fn claimed_by_another(&self, path: &Path) -> bool {
        self.0.machine.claims.lock().get(path).is_some_and(|driver| *driver != self.0.driver)
    }
}
