//! Whose a process is: from its control groups to its container, pod and job. The process has no say in it.

mod cgroup;
mod pod_names;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use cgroup::Placement;
use parking_lot::Mutex;
use pod_names::PodNames;

use crate::model::{Owner, Time};

/// As `docker ps` shows an id.
const SHORT_ID: usize = 12;
/// A container that is not in the list has it read again, but no more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Owners {
    logs: PathBuf,
    listed: Mutex<Option<(Time, Result<PodNames, io::ErrorKind>)>>,
}

/// Why a process in a pod has no pod's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unnamed {
    LogsUnreadable(io::ErrorKind),
    /// As for a moment after a container starts.
    NotListed,
}

impl Default for Owners {
    fn default() -> Self {
        Self::new("/var/log/containers".into())
    }
}

impl Owners {
    pub fn new(logs: PathBuf) -> Self {
        Self { logs, listed: Mutex::default() }
    }

    pub fn logs(&self) -> &Path {
        &self.logs
    }

    pub fn of(&self, placement: &Placement) -> (Owner, Option<Unnamed>) {
        let named = placement.containers.first().map(|id| (id, self.pod_of(&placement.containers)));
        let (owner, unnamed) = match named {
            None => (Owner::default(), None),
            Some((_, Ok(owner))) => (owner, None),
            Some((id, Err(why))) => {
                (Owner::from_values(["", "", &id[..SHORT_ID], ""]), placement.is_in_a_pod.then_some(why))
            }
        };
        (Owner { hpc_job: placement.job.as_deref().map(Into::into), ..owner }, unnamed)
    }

    fn pod_of(&self, containers: &[String]) -> Result<Owner, Unnamed> {
        let find = |names: &Result<PodNames, io::ErrorKind>| {
            let names = names.as_ref().map_err(|kind| Unnamed::LogsUnreadable(*kind))?;
            containers.iter().find_map(|id| names.of(id)).cloned().ok_or(Unnamed::NotListed)
        };
        let (mut listed, now) = (self.listed.lock(), Time::now());
        match listed.as_ref().map(|(at, names)| (now.since(*at), find(names))) {
            Some((age, found)) if found.is_ok() || age < SHORTEST_PAUSE => found,
            _ => find(&listed.insert((now, PodNames::list(&self.logs).map_err(|error| error.kind()))).1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Owner, Owners, Placement, SHORTEST_PAUSE, Unnamed};

    #[test]
    fn a_pod_goes_by_its_containers_id_until_its_log_is_there() {
        let (logs, id) = (tempfile::tempdir().unwrap(), "0123456789abcdef".repeat(4));
        let owners = Owners::new(logs.path().into());
        let placement = Placement { containers: vec!["f".repeat(64), id.clone()], is_in_a_pod: true, job: None };
        assert_eq!(owners.of(&placement), (Owner::from_values(["", "", "ffffffffffff", ""]), Some(Unnamed::NotListed)));
        let pod = "long-name-".repeat(22) + "0";
        let cut = format!("{}.log", &format!("{pod}_ml_side-car-{id}")[..251]);
        for file in [&cut, "notes.txt", "a_b_c-f.log"] {
            std::os::unix::fs::symlink("/var/log/pods/not-mounted", logs.path().join(file)).unwrap();
        }
        std::thread::sleep(SHORTEST_PAUSE);
        assert_eq!(owners.of(&placement), (Owner::from_values(["ml", &pod, "side-car", ""]), None));
    }
}
