//! Pods' names, from those that the kubelet gives its containers' logs: `POD_NAMESPACE_CONTAINER-ID.log`.
//!
//! Only the folder is listed. No log is opened.

use std::io;
use std::path::Path;

use crate::model::Owner;

/// The kubelet cuts a long name, and the id with it.
const SHORTEST_ID: usize = 8;

/// Each with its container's id, or the start of that.
#[derive(Debug, Default)]
pub struct PodNames(Vec<(String, Owner)>);

impl PodNames {
    pub fn list(folder: &Path) -> io::Result<Self> {
        Ok(Self(folder.read_dir()?.flatten().filter_map(|entry| parse(entry.file_name().to_str()?)).collect()))
    }

    pub fn of(&self, container: &str) -> Option<&Owner> {
        self.0.iter().find(|(id, _)| container.starts_with(id)).map(|(_, owner)| owner)
    }
}

fn parse(file: &str) -> Option<(String, Owner)> {
    let (names, id) = file.strip_suffix(".log")?.rsplit_once('-').filter(|(_, id)| id.len() >= SHORTEST_ID)?;
    let [pod, namespace, container] = Vec::from_iter(names.split('_')).try_into().ok()?;
    Some((id.into(), Owner::from_values([namespace, pod, container, ""])))
}
