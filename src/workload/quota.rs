//! Whether a control group's CPU quota is holding a program back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use procfs::ProcessCGroup;
use procfs::process::Process;

use super::cgroup_tree::CgroupTree;
use crate::model::Time;

/// The kernel counts once a quota period, 100 ms by default, which one sample can fall between.
const HOLD: Duration = Duration::from_millis(150);

/// Reads each group once a round, however many programs it holds.
pub struct Quotas {
    /// `/sys/fs/cgroup`
    root: PathBuf,
    /// By hierarchy.
    trees: HashMap<u32, CgroupTree>,
    groups: HashMap<PathBuf, Cgroup>,
}

#[derive(Clone, Copy)]
struct Cgroup {
    read_at: Time,
    throttled_periods: Option<u64>,
    throttled_at: Option<Time>,
}

impl Quotas {
    pub fn new(sysfs: &Path) -> Self {
        Self { root: sysfs.join("fs/cgroup"), trees: HashMap::new(), groups: HashMap::new() }
    }

    /// `None` if none of the process's groups has a CPU controller that can be read.
    pub fn is_throttled(&mut self, memberships: &[ProcessCGroup], now: Time) -> Option<bool> {
        let version_1 = memberships.iter().find(|each| each.controllers.iter().any(|name| name == "cpu"));
        let membership = version_1.or_else(|| memberships.iter().find(|each| each.hierarchy == 0))?;
        let tree = self.trees.entry(membership.hierarchy).or_insert_with(|| {
            let own = Process::myself().and_then(|own| own.cgroups()).map(|groups| groups.0).unwrap_or_default();
            let own = own.into_iter().find(|each| each.hierarchy == membership.hierarchy).map(|each| each.pathname);
            let mount = self.root.join(membership.controllers.join(","));
            CgroupTree::new(mount, &own.unwrap_or_default(), std::process::id())
        });
        // A parent's quota holds its children too.
        let folders = tree.folders(&membership.pathname);
        folders.into_iter().filter_map(|folder| self.read(folder, now)).reduce(|any, this| any || this)
    }

    /// Forgets the groups that the round at `now` did not ask about.
    pub fn end_round(&mut self, now: Time) {
        self.groups.retain(|_, group| group.read_at == now);
    }

    fn read(&mut self, folder: PathBuf, now: Time) -> Option<bool> {
        let earlier = self.groups.get(&folder).copied();
        let group = earlier.filter(|group| group.read_at == now).unwrap_or_else(|| {
            let periods = throttled_periods(&folder);
            let rose = earlier.and_then(|group| Some(periods? > group.throttled_periods?)) == Some(true);
            let throttled_at = if rose { Some(now) } else { earlier.and_then(|group| group.throttled_at) };
            Cgroup { read_at: now, throttled_periods: periods, throttled_at }
        });
        self.groups.insert(folder, group);
        group.throttled_periods.map(|_| group.throttled_at.is_some_and(|at| now.since(at) < HOLD))
    }
}

fn throttled_periods(folder: &Path) -> Option<u64> {
    let text = std::fs::read_to_string(folder.join("cpu.stat")).ok()?;
    text.lines().find_map(|line| line.strip_prefix("nr_throttled ")?.trim().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::{ProcessCGroup, Quotas, Time};

    fn states(mount: &str, membership: ProcessCGroup, parent_periods: &[u64]) -> Vec<Option<bool>> {
        let sysfs = tempfile::tempdir().unwrap();
        let parent = sysfs.path().join("fs/cgroup").join(mount).join("pod");
        std::fs::create_dir_all(parent.join("app")).unwrap();
        std::fs::write(parent.join("app/cpu.stat"), "nr_periods 0\nnr_throttled 0\n").unwrap();
        let mut quotas = Quotas::new(sysfs.path());
        let round = |(index, periods): (usize, &u64)| {
            std::fs::write(parent.join("cpu.stat"), format!("nr_periods 99\nnr_throttled {periods}\n")).unwrap();
            quotas.is_throttled(std::slice::from_ref(&membership), Time(index as u64 * 100_000_000))
        };
        parent_periods.iter().enumerate().map(round).collect()
    }

    fn membership(hierarchy: u32, controllers: &[&str], path: &str) -> ProcessCGroup {
        let controllers = controllers.iter().map(ToString::to_string).collect();
        ProcessCGroup { hierarchy, controllers, pathname: path.into() }
    }

    #[test]
    fn a_parents_quota_counts_in_both_versions_and_old_throttling_does_not() {
        let expected = [false, false, true, true, true, true, false].map(Some);
        let periods = [7, 7, 8, 8, 10, 10, 10];
        assert_eq!(states("", membership(0, &[], "/pod/app"), &periods), expected);
        assert_eq!(states("cpu,cpuacct", membership(3, &["cpu", "cpuacct"], "/pod/app"), &periods), expected);
    }

    #[test]
    fn a_group_out_of_sight_is_unknown() {
        assert_eq!(states("", membership(0, &[], "/../other"), &[1, 2]), [None, None]);
    }
}
