//! Where a process's control group lies in a mounted hierarchy.
//!
//! The kernel gives paths from the root of the reader's cgroup namespace, and a mount may begin anywhere. The one group
//! whose place is known in both is the reader's own, so the way to any other is taken from there.

use std::path::{Component, Path, PathBuf};

/// A container in a pod in a nested cluster lies at about half of this.
const DEEPEST: usize = 16;

pub struct CgroupTree {
    mount: PathBuf,
    /// The reader's group, as the kernel names it, and below the mount.
    own_name: PathBuf,
    own_place: PathBuf,
}

impl CgroupTree {
    /// `own_name` is the path that the kernel gives the process `own_id`.
    pub fn new(mount: PathBuf, own_name: &str, own_id: u32) -> Self {
        let (own_name, own_id) = (PathBuf::from(own_name.trim_start_matches('/')), own_id.to_string());
        let holds_us = |place: &PathBuf| {
            std::fs::read_to_string(mount.join(place).join("cgroup.procs"))
                .is_ok_and(|ids| ids.lines().any(|id| id == own_id))
        };
        let children = |place: &PathBuf| {
            let entries = mount.join(place).read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            Vec::from_iter(folders.map(|entry| place.join(entry.file_name())))
        };
        let levels =
            std::iter::successors(Some(vec![PathBuf::new()]), |level| Some(level.iter().flat_map(children).collect()));
        let searched = || levels.take(DEEPEST).flatten().find(holds_us);
        let own_place = Some(own_name.clone()).filter(holds_us).or_else(searched).unwrap_or_else(|| own_name.clone());
        Self { mount, own_name, own_place }
    }

    /// The folders of the group that the kernel calls `name`, and of its parents. None if it lies outside the mount.
    pub fn folders(&self, name: &str) -> Vec<PathBuf> {
        let place = self.place(Path::new(name.trim_start_matches('/')));
        place.iter().flat_map(|place| place.ancestors()).map(|group| self.mount.join(group)).collect()
    }

    fn place(&self, name: &Path) -> Option<PathBuf> {
        let shared = name.components().zip(self.own_name.components()).take_while(|(a, b)| a == b).count();
        let up = self.own_name.components().skip(shared).map(|_| Component::ParentDir);
        let mut place = self.own_place.clone();
        for step in up.chain(name.components().skip(shared)) {
            match step {
                Component::ParentDir => place.pop().then_some(())?,
                step => place.push(step),
            }
        }
        Some(place)
    }
}

#[cfg(test)]
mod tests {
    use super::CgroupTree;

    /// Where `name` lies for a reader whose own group lies at `own_place`.
    fn place(own_place: &str, own_name: &str, name: &str) -> Option<String> {
        let mount = tempfile::tempdir().unwrap();
        for (group, ids) in [("pods/a/other", "70\n"), (own_place, "1\n7\n")] {
            std::fs::create_dir_all(mount.path().join(group)).unwrap();
            std::fs::write(mount.path().join(group).join("cgroup.procs"), ids).unwrap();
        }
        let folders = CgroupTree::new(mount.path().into(), own_name, 7).folders(name);
        Some(folders.first()?.strip_prefix(&mount).unwrap().to_str().unwrap().into())
    }

    #[test]
    fn other_groups_are_found_from_any_namespace() {
        for (own_name, name) in [("/pods/b/own", "/pods/a/other"), ("/", "/../../a/other"), ("/own", "/../a/other")] {
            assert_eq!(place("pods/b/own", own_name, name).as_deref(), Some("pods/a/other"), "{own_name}");
        }
        assert_eq!(place("pods/b/own", "/", "/").as_deref(), Some("pods/b/own"));
    }

    #[test]
    fn a_mount_of_our_own_group_shows_no_other() {
        assert_eq!(place("", "/", "/../other"), None);
        assert_eq!(place("", "/docker/own", "/docker/other"), None);
        assert_eq!(place("", "/docker/own", "/docker/own").as_deref(), Some(""));
    }
}
