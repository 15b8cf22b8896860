//! A place in sysfs or procfs.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use super::attribute::trim;
use super::{AccessKind, Attribute, Host, access_log};

#[derive(Clone)]
pub struct Node {
    host: Host,
    path: Arc<Path>,
}

impl Host {
    /// A path below `/sys`, which need not exist.
    pub fn sys(&self, path: impl AsRef<Path>) -> Node {
        Node::new(self.clone(), self.settings().sysfs.join(path))
    }

    /// A path below `/proc`, which need not exist.
    pub fn proc(&self, path: impl AsRef<Path>) -> Node {
        Node::new(self.clone(), self.settings().procfs.join(path))
    }
}

impl Node {
    fn new(host: Host, path: PathBuf) -> Self {
        Self { host, path: path.into() }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        Self::new(self.host.clone(), self.path.join(path))
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Self::new(self.host.clone(), self.path.parent()?.into()))
    }

    /// With every link followed; `None` if nothing is there.
    pub fn resolve(&self) -> Option<Self> {
        let target = self.host.noted(AccessKind::Target, &self.path, access_log::target(&self.path));
        Some(Self::new(self.host.clone(), target.ok()?))
    }

    /// Android can refuse this and yet open a file by name, so prefer `open(..).exists()`.
    pub fn exists(&self) -> bool {
        self.resolve().is_some()
    }

    /// Sorted by name; empty if the folder is missing or cannot be listed.
    pub fn children(&self) -> Vec<Self> {
        self.list().unwrap_or_default()
    }

    fn list(&self) -> rustix::io::Result<Vec<Self>> {
        let names = self.host.noted(AccessKind::Children, &self.path, access_log::children(&self.path))?;
        Ok(names.iter().map(|name| self.join(name)).collect())
    }

    /// The children called `prefix` and a number, in order. If listing is refused, the numbers are tried for a
    /// child in which the file `witness` opens.
    pub fn numbered(&self, prefix: &str, witness: &str) -> Vec<(u32, Self)> {
        const LONGEST_GAP: u32 = 32;
        let mut found = Vec::new();
        match self.list() {
            Ok(children) => {
                let number = |child: &Self| child.name().strip_prefix(prefix)?.parse().ok();
                found.extend(children.into_iter().filter_map(|child| Some((number(&child)?, child))));
                found.sort_by_key(|(number, _)| *number);
            }
            Err(rustix::io::Errno::ACCESS | rustix::io::Errno::PERM) => {
                let mut number = 0;
                while number <= found.last().map_or(0, |(last, _)| *last) + LONGEST_GAP {
                    let child = self.join(format!("{prefix}{number}"));
                    if child.open(witness).exists() {
                        found.push((number, child));
                    }
                    number += 1;
                }
            }
            Err(_) => {}
        }
        found
    }

    /// A file to read in every sample. Opening reads nothing, so it wakes nothing.
    pub fn open(&self, file: impl AsRef<Path>) -> Attribute {
        let (path, files) = (self.path.join(file).into(), &self.host.machine().files);
        match self.host.noted(AccessKind::Opens, &path, files.probe(&path)) {
            Ok(()) => Attribute::new(files.clone(), path),
            Err(_) => Attribute::default(),
        }
    }

    /// A fact, such as a name or a table of steps, trimmed. If discovery reads it, it is read again every few
    /// seconds, and a change repeats the discovery: use `snapshot` for a file that moves or wakes a device.
    pub fn text(&self, file: impl AsRef<Path>) -> Option<String> {
        let path = self.path.join(file).into();
        let content = self.host.noted(AccessKind::Content, &path, self.host.machine().files.read_once(&path)).ok()?;
        Some(trim(&String::from_utf8_lossy(&content)).to_owned()).filter(|text| !text.is_empty())
    }

    /// A fact that is a number.
    pub fn number<T: FromStr>(&self, file: impl AsRef<Path>) -> Option<T> {
        self.text(file)?.parse().ok()
    }

    /// A fact that is a list of numbers; empty if the file is missing.
    pub fn numbers<T: FromStr>(&self, file: impl AsRef<Path>) -> Vec<T> {
        self.text(file).unwrap_or_default().split_whitespace().filter_map(|word| word.parse().ok()).collect()
    }

    /// Reads a file this once.
    pub fn snapshot(&self, file: impl AsRef<Path>) -> Option<Vec<u8>> {
        let (path, files) = (self.path.join(file).into(), &self.host.machine().files);
        let content = files.read_once(&path);
        let opens = if content.is_ok() { Ok(()) } else { files.probe(&path) };
        self.host.noted(AccessKind::Opens, &path, opens).and(content).ok()
    }

    /// Where a link points, as written, such as a descriptor's `/dev/dri/card0`.
    pub fn link(&self) -> Option<PathBuf> {
        self.path.read_link().ok()
    }

    /// A key of this device's `uevent`, such as `OF_COMPATIBLE_0`.
    pub fn uevent(&self, key: &str) -> Option<String> {
        self.text("uevent")?.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
    }

    /// The kernel driver bound to this device.
    pub fn driver(&self) -> Option<String> {
        self.uevent("DRIVER").or_else(|| Some(self.join("driver").resolve()?.name().to_owned()))
    }

    /// The `device` label of this device folder: its PCI address, or its name on the platform bus.
    pub fn device_id(&self) -> String {
        self.uevent("PCI_SLOT_NAME").unwrap_or_else(|| self.resolve().as_ref().unwrap_or(self).name().to_owned())
    }

    /// Keeps the generic drivers off this. A claimed device hides its devfreq nodes; a claimed hwmon chip or
    /// devfreq node hides itself.
    pub fn claim(&self) {
        self.host.claim(self.resolve().as_ref().unwrap_or(self).path.to_path_buf());
    }

    /// Whether another driver has claimed this.
    pub fn is_claimed(&self) -> bool {
        let path = self.resolve().map_or_else(|| self.path.clone(), |resolved| resolved.path);
        self.host.noted(AccessKind::Claimed, &path, Ok(self.host.claimed_by_another(&path))) == Ok(true)
    }
}
