//! Finds the descriptors that processes hold on GPUs, within a budget of CPU time.
//!
//! Looking at every descriptor on a large host takes a tenth of a second or more. So a round looks at the processes
//! that started lately, as programs open their GPU early, and then at the next few of the others.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io;
use std::ops::Bound;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use crate::units::Time;

/// The share of one core that rounds may take.
const SHARE: f64 = 0.005;
const ROUND_BUDGET: Duration = Duration::from_millis(2);
const FIRST_ROUND_BUDGET: Duration = Duration::from_millis(250);
/// Keeps a small host from spending the whole budget.
const OLD_PROCESSES_A_ROUND: usize = 100;
/// Until this age, a process is looked at each time its age has doubled.
const YOUTH: Duration = Duration::from_secs(16);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub number: u32,
    /// Such as `renderD128`; unknown where the process's links cannot be read.
    pub node: Option<Box<str>>,
}

#[derive(Default)]
pub struct Process {
    pub name: Box<str>,
    pub descriptors: Vec<Descriptor>,
    /// `None` if it was running before the exporter started.
    born: Option<Time>,
    looked_at: Option<Time>,
    refused: bool,
}

impl Process {
    fn is_young_and_due(&self, now: Time) -> bool {
        self.born.is_some_and(|born| {
            self.looked_at.is_none_or(|last| last.since(born) < YOUTH && now.since(last) >= last.since(born))
        })
    }
}

pub struct Search {
    procfs: OwnedFd,
    processes: BTreeMap<u32, Process>,
    /// The last process that had its turn.
    cursor: u32,
    next_round: Option<Time>,
}

impl Search {
    pub fn new(procfs: &Path) -> io::Result<Self> {
        let procfs = rustix::fs::open(procfs, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self { procfs, processes: BTreeMap::new(), cursor: 0, next_round: None })
    }

    /// The processes that hold a GPU, by id.
    pub fn holders(&self) -> impl DoubleEndedIterator<Item = (u32, &Process)> {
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
        let start = cpu_time();
        self.list_processes((!first).then_some(now));
        let listed = cpu_time();
        let budget = if first { FIRST_ROUND_BUDGET } else { ROUND_BUDGET.max(listed - start) };

        // A stream of short-lived processes must not take the turn of the others.
        let young = self.processes.iter().filter(|(_, process)| process.is_young_and_due(now)).map(|(id, _)| *id);
        self.look_until(young.collect(), listed + budget * 2 / 3, now, may_read_blindly);
        let after = self.processes.range((Bound::Excluded(self.cursor), Bound::Unbounded));
        let in_turn = after.chain(self.processes.range(..=self.cursor)).map(|(id, _)| *id);
        let in_turn = in_turn.take(if first { usize::MAX } else { OLD_PROCESSES_A_ROUND }).collect();
        self.cursor = self.look_until(in_turn, listed + budget, now, may_read_blindly).unwrap_or(0);

        self.next_round = Some(if first { now } else { now + (cpu_time() - start).div_f64(SHARE) });
    }

    fn list_processes(&mut self, born: Option<Time>) {
        let Ok((_, mut ids)) = self.list_numbers(".") else { return };
        ids.sort_unstable();
        if self.processes.keys().eq(&ids) {
            return;
        }
        self.processes.retain(|id, _| ids.binary_search(id).is_ok());
        for id in ids {
            self.processes.entry(id).or_insert_with(|| Process { born, ..Process::default() });
        }
    }

    /// Looks at one process at least, and returns the last.
    fn look_until(&mut self, ids: Vec<u32>, deadline: Duration, now: Time, may_read_blindly: bool) -> Option<u32> {
        let mut last = None;
        for id in ids {
            self.look_at(id, now, may_read_blindly);
            last = Some(id);
            if cpu_time() >= deadline {
                break;
            }
        }
        last
    }

    fn look_at(&mut self, id: u32, now: Time, may_read_blindly: bool) {
        // With CAP_SYS_PTRACE alone, `fdinfo` opens although `fd` does not.
        let found = match self.descriptors_by_link(id) {
            Err(_) if may_read_blindly => self.descriptors_by_content(id),
            by_link => by_link,
        };
        let holds_any = found.as_ref().is_ok_and(|found| !found.is_empty());
        let name = holds_any.then(|| self.read(&format!("{id}/comm"))).flatten();
        let Some(process) = self.processes.get_mut(&id) else { return };
        process.refused = matches!(found, Err(Errno::ACCESS | Errno::PERM));
        if let Some(name) = name {
            process.name = name.trim_end_matches('\n').into();
        }
        process.descriptors = found.unwrap_or_default();
        process.looked_at = Some(now);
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

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
