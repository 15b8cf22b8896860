//! Finds the descriptors that processes hold on GPUs, within a budget of CPU time.
//!
//! Looking at every descriptor on a large host takes a good part of a second. So a round looks at the processes that
//! started lately, as programs open their GPU early; then at those whose number of descriptors has changed; and with
//! what is left, at the next few of all.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{AtFlags, Mode, OFlags, RawDir};
use rustix::io::Errno;

use crate::app_name::AppName;
use crate::model::{Time, thread_cpu_time};
use crate::owner::Owners;

/// The share of one core that rounds may take.
const SHARE: f64 = 0.006;
const ROUND_BUDGET: Duration = Duration::from_millis(3);
const FIRST_ROUND_BUDGET: Duration = Duration::from_millis(500);
/// These keep a small host from spending the whole budget.
const ROUNDS_TO_GLANCE_AT_ALL: usize = 8;
const FEWEST_GLANCES: usize = 32;
const LOOKS_A_ROUND: usize = 4;
/// Until this age, a process is looked at each time its age has doubled.
const YOUTH: Duration = Duration::from_secs(16);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub number: u32,
    /// Such as `renderD128`; unknown where the process's links cannot be read.
    pub node: Option<Box<str>>,
}

#[derive(Default)]
pub struct ScannedProcess {
    pub name: AppName,
    pub descriptors: Vec<Descriptor>,
    /// `None` if it was running before the exporter started.
    born: Option<Time>,
    looked_at: Option<Time>,
    refused: bool,
    /// As it was before the last look.
    fingerprint: Option<Fingerprint>,
}

/// The size of a process's `fd` folder, which since Linux 6.2 counts its descriptors, and the time of its last change.
type Fingerprint = (i64, Option<(i64, i64)>);

#[derive(Clone, Copy)]
struct ScanRound {
    now: Time,
    /// Whether descriptors may be read without knowing their device.
    may_read_blindly: bool,
}

impl ScannedProcess {
    fn is_young_and_due(&self, now: Time) -> bool {
        self.born.is_some_and(|born| {
            self.looked_at.is_none_or(|last| last.since(born) < YOUTH && now.since(last) >= last.since(born))
        })
    }
}

pub struct ProcessScan {
    root: PathBuf,
    procfs: OwnedFd,
    owners: Arc<Owners>,
    processes: BTreeMap<u32, ScannedProcess>,
    /// The last process that had its turn at a glance, and at a look. Turns go from the newest down.
    glanced_down_to: u32,
    looked_down_to: u32,
    next_round: Option<Time>,
}

impl ProcessScan {
    pub fn new(root: &Path, owners: Arc<Owners>) -> io::Result<Self> {
        let procfs = rustix::fs::open(root, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let (root, processes) = (root.to_owned(), BTreeMap::new());
        Ok(Self { root, procfs, owners, processes, glanced_down_to: 0, looked_down_to: 0, next_round: None })
    }

    /// The processes that hold a GPU, by id.
    pub fn holders(&self) -> impl DoubleEndedIterator<Item = (u32, &ScannedProcess)> {
        self.processes.iter().filter(|(_, process)| !process.descriptors.is_empty()).map(|(id, process)| (*id, process))
    }

    /// How many processes could not be looked at, and how many there are.
    pub fn refusals(&self) -> (usize, usize) {
        (self.processes.values().filter(|process| process.refused).count(), self.processes.len())
    }

    pub fn has_begun(&self) -> bool {
        self.next_round.is_some()
    }

    /// Runs a round if the budget allows. `may_read_blindly` allows reading descriptors whose device is unknown.
    pub fn advance(&mut self, now: Time, may_read_blindly: bool) {
        if self.next_round.is_some_and(|next| now < next) {
            return;
        }
        let first = !self.has_begun();
        let start = thread_cpu_time();
        self.list_processes((!first).then_some(now));
        let listed = thread_cpu_time();
        let budget = if first { FIRST_ROUND_BUDGET } else { ROUND_BUDGET.max(listed - start) };
        let round = ScanRound { now, may_read_blindly };

        // Each step leaves some time, so that a stream of short-lived processes does not take the turn of the others.
        let young = self.processes.iter().filter(|(_, process)| process.is_young_and_due(now)).map(|(id, _)| *id);
        self.visit_until(listed + budget / 2, young.rev().collect(), round, Self::look_at);
        let glances = (self.processes.len() / ROUNDS_TO_GLANCE_AT_ALL).max(FEWEST_GLANCES);
        let in_turn = self.below(self.glanced_down_to, if first { usize::MAX } else { glances });
        self.glanced_down_to = self.visit_until(listed + budget * 5 / 6, in_turn, round, Self::glance_at);
        let in_turn = self.below(self.looked_down_to, LOOKS_A_ROUND);
        self.looked_down_to = self.visit_until(listed + budget, in_turn, round, Self::look_at);

        self.next_round = Some(if first { now } else { now + (thread_cpu_time() - start).div_f64(SHARE) });
    }

    fn list_processes(&mut self, born: Option<Time>) {
        let Ok((_, mut ids)) = self.list_numbers(".") else { return };
        ids.sort_unstable();
        if self.processes.keys().eq(&ids) {
            return;
        }
        self.processes.retain(|id, _| ids.binary_search(id).is_ok());
        for id in ids {
            self.processes.entry(id).or_insert_with(|| ScannedProcess { born, ..ScannedProcess::default() });
        }
    }

    /// The next `count` processes below `id`, going on from the top.
    fn below(&self, id: u32, count: usize) -> Vec<u32> {
        let in_turn = self.processes.range(..id).rev().chain(self.processes.range(id..).rev());
        in_turn.map(|(id, _)| *id).take(count).collect()
    }

    /// Visits one process at least, and returns the last.
    fn visit_until(
        &mut self,
        deadline: Duration,
        ids: Vec<u32>,
        round: ScanRound,
        visit: fn(&mut Self, u32, ScanRound),
    ) -> u32 {
        let mut last = 0;
        for id in ids {
            visit(self, id, round);
            last = id;
            if thread_cpu_time() >= deadline {
                break;
            }
        }
        last
    }

    fn fingerprint(&self, id: u32) -> Option<Fingerprint> {
        let folder = rustix::fs::statat(&self.procfs, format!("{id}/fd"), AtFlags::empty()).ok()?;
        // Only a copy on disk has a time that means something: procfs makes one up whenever it rebuilds an inode.
        let changed = (folder.st_blocks > 0).then_some((folder.st_mtime as _, folder.st_mtime_nsec as _));
        (folder.st_size > 0).then_some((folder.st_size as _, changed))
    }

    fn glance_at(&mut self, id: u32, round: ScanRound) {
        let known = self.processes.get(&id).and_then(|process| process.fingerprint);
        if known.is_none() || known != self.fingerprint(id) {
            self.look_at(id, round);
        }
    }

    fn look_at(&mut self, id: u32, ScanRound { now, may_read_blindly }: ScanRound) {
        let fingerprint = self.fingerprint(id);
        // With CAP_SYS_PTRACE alone, `fdinfo` opens although `fd` does not.
        let found = match self.descriptors_by_link(id) {
            Err(_) if may_read_blindly => self.descriptors_by_content(id),
            by_link => by_link,
        };
        let Some(process) = self.processes.get_mut(&id) else { return };
        process.refused = matches!(found, Err(Errno::ACCESS | Errno::PERM));
        process.descriptors = found.unwrap_or_default();
        if !process.descriptors.is_empty() {
            process.name.refresh_with_owner(&self.root.join(id.to_string()), &self.owners);
        }
        process.looked_at = Some(now);
        process.fingerprint = fingerprint;
    }

    fn descriptors_by_link(&self, id: u32) -> Result<Vec<Descriptor>, Errno> {
        let (folder, numbers) = self.list_numbers(&format!("{id}/fd"))?;
        let mut found = Vec::new();
        let mut buffer = [0; 64];
        for number in numbers {
            let target = match rustix::fs::readlinkat_raw(&folder, rustix::path::DecInt::new(number), &mut buffer) {
                Ok(length) => &buffer[..length],
                Err(Errno::NOENT) => continue,
                Err(error) => return Err(error),
            };
            if let Some(node) = target.strip_prefix(b"/dev/dri/").or_else(|| target.strip_prefix(b"/dev/accel/")) {
                found.push(Descriptor { number, node: Some(String::from_utf8_lossy(node).into()) });
            }
        }
        Ok(found)
    }

    fn descriptors_by_content(&self, id: u32) -> Result<Vec<Descriptor>, Errno> {
        let (_, numbers) = self.list_numbers(&format!("{id}/fdinfo"))?;
        let is_client =
            |number: &u32| self.read(&format!("{id}/fdinfo/{number}")).is_some_and(|text| text.contains("drm-driver:"));
        Ok(numbers.into_iter().filter(is_client).map(|number| Descriptor { number, node: None }).collect())
    }

    /// Opens a folder and lists the entries that are named by a number.
    fn list_numbers(&self, path: &str) -> Result<(OwnedFd, Vec<u32>), Errno> {
        let folder = rustix::fs::openat(&self.procfs, path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
        let mut entries = RawDir::new(folder.as_fd(), &mut buffer);
        let mut numbers = Vec::new();
        while let Some(entry) = entries.next() {
            numbers.extend(number(entry?.file_name()));
        }
        Ok((folder, numbers))
    }

    /// Only the first pages: the `fdinfo` of an epoll descriptor can run to megabytes.
    fn read(&self, path: &str) -> Option<String> {
        let file = rustix::fs::openat(&self.procfs, path, OFlags::CLOEXEC, Mode::empty()).ok()?;
        let mut buffer = [0; 8 << 10];
        let length = rustix::io::read(file, &mut buffer).ok()?;
        Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
    }
}

fn number(name: &CStr) -> Option<u32> {
    name.to_str().ok()?.parse().ok()
}
