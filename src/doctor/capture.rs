//! The files that the collectors read, as a fixture, without what identifies a machine or its user's programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::hardware::fixture::{FixtureEntry, Step};
use crate::hardware::inspection::{DriverRun, Inspection, Outcome};
use crate::hardware::{AccessKind, HardwareSettings, Journal};
use crate::model::quantities::DEVICE_ASLEEP;

/// `report` becomes the comment at the top.
pub fn text(inspection: &Inspection, report: &str) -> String {
    let [first, second] = inspection.journals.each_ref().map(|journal| tree(inspection, journal));
    let changes = second.into_iter().filter(|(path, entry)| first.get(path) != Some(entry));
    let changes = step(changes.collect());
    let comment: String = report.lines().map(|line| format!("# {line}\n")).collect();
    format!("# Captured by accel-exporter {}.\n#\n{comment}{}\n---\n{changes}", env!("CARGO_PKG_VERSION"), step(first))
}

/// With the entries of each folder together.
fn step(tree: BTreeMap<PathBuf, FixtureEntry>) -> Step {
    let mut entries: Vec<_> = tree.into_iter().collect();
    let folder = |(path, entry): &(PathBuf, FixtureEntry)| match entry {
        FixtureEntry::Folder => (path.clone(), false),
        _ => (path.parent().unwrap_or(path).to_owned(), true),
    };
    entries.sort_by_key(folder);
    Step(entries)
}

fn runs(inspection: &Inspection) -> impl Iterator<Item = (&str, &DriverRun)> {
    inspection.drivers.iter().filter_map(|(driver, outcome)| match outcome {
        Outcome::Ran(run) => Some((driver.name, run)),
        Outcome::Off | Outcome::Stuck => None,
    })
}

fn tree(inspection: &Inspection, journal: &Journal) -> BTreeMap<PathBuf, FixtureEntry> {
    let mut tree = Tree { settings: &inspection.settings, entries: BTreeMap::new() };
    let accesses = runs(inspection).flat_map(|(_, run)| &run.accesses);
    for access in accesses.filter(|access| access.answer.is_ok() && access.kind != AccessKind::Claimed) {
        // A file that failed, or that was left unread for its device's sake, is saved empty.
        let content = journal.get(&access.path).and_then(|content| content.as_deref().ok()).unwrap_or_default();
        if !is_private(&inspection.settings, &access.path) {
            tree.add(&access.path, content);
        }
    }
    let reads_fdinfo = runs(inspection).any(|(name, run)| name == "fdinfo" && run.sample.is_some());
    let readings = runs(inspection).flat_map(|(_, run)| &run.sample).flat_map(|sample| sample.readings.as_slice());
    // xe wakes its GPU to fill in an fdinfo.
    if reads_fdinfo && !readings.into_iter().any(|reading| reading.key.is(&DEVICE_ASLEEP) && reading.value > 0.0) {
        tree.add_gpu_clients();
    }
    tree.entries
}

fn is_private(settings: &HardwareSettings, path: &Path) -> bool {
    let top = path.strip_prefix(&settings.procfs).ok().and_then(|rest| rest.iter().next()?.to_str());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    top.is_some_and(|top| top == "self" || top.parse::<u32>().is_ok())
        || ["serial", "unique_id", "uuid"].iter().any(|word| name.contains(word))
}

/// Keeps the lines that a collector has a use for.
fn scrubbed(path: &Path, content: &[u8]) -> Vec<u8> {
    let wanted: &[&str] = match path.to_str().unwrap_or_default() {
        "proc/stat" => &["cpu"],
        "proc/cpuinfo" => &["processor", "Processor", "CPU ", "model name", "cpu MHz", "Hardware", "Model"],
        path if path.ends_with("/uevent") => &["DRIVER=", "OF_", "PCI_", "DEVTYPE=", "DEVNAME=", "MAJOR=", "MINOR="],
        path if path.contains("/fdinfo/") => &["drm-"],
        _ => return content.to_owned(),
    };
    let is_wanted = |line: &&[u8]| {
        wanted.iter().any(|start| line.starts_with(start.as_bytes())) && !line.starts_with(b"drm-client-name")
    };
    content.split_inclusive(|byte| *byte == b'\n').filter(is_wanted).flatten().copied().collect()
}

struct Tree<'a> {
    settings: &'a HardwareSettings,
    entries: BTreeMap<PathBuf, FixtureEntry>,
}

impl Tree<'_> {
    /// The root that `path` lies in, and that root's name in a fixture.
    fn root_of(&self, path: &Path) -> Option<(&Path, &'static str)> {
        let roots = [(&*self.settings.sysfs, "sys"), (&*self.settings.procfs, "proc")];
        roots.into_iter().find(|(root, _)| path.starts_with(root))
    }

    fn relative(&self, path: &Path) -> Option<PathBuf> {
        let (root, name) = self.root_of(path)?;
        Some(Path::new(name).join(path.strip_prefix(root).ok()?).components().collect())
    }

    fn add(&mut self, path: &Path, content: &[u8]) -> Option<()> {
        let real = self.follow(path)?;
        let relative = self.relative(&real)?;
        if real.is_dir() {
            self.entries.insert(relative, FixtureEntry::Folder);
        } else if !content.is_empty() || !self.entries.contains_key(&relative) {
            self.entries.insert(relative.clone(), FixtureEntry::File(scrubbed(&relative, content)));
        }
        Some(())
    }

    /// Notes each link on the way to `path`, and gives its real place.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let mut real = self.root_of(path)?.0.to_owned();
        for part in path.strip_prefix(&real).ok()? {
            if part == ".." {
                real.pop();
                continue;
            }
            real.push(part);
            if real.is_symlink() {
                let target = real.canonicalize().ok()?;
                self.entries.insert(self.relative(&real)?, FixtureEntry::Link(self.relative(&target)?));
                real = target;
            }
        }
        Some(real)
    }

    /// Each process that has a GPU or an NPU open, under a made-up name and number.
    fn add_gpu_clients(&mut self) {
        let children = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_process =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().parse::<u32>().is_ok());
        let mut processes: Vec<_> = children(&self.settings.procfs).filter(is_process).collect();
        processes.sort();
        let mut number = 1;
        for process in processes {
            let (folder, before) = (PathBuf::from(format!("proc/{number}")), self.entries.len());
            for file in children(&process.join("fdinfo")) {
                let name = file.file_name().unwrap_or_default();
                let target = process.join("fd").join(name).read_link().ok();
                let is_device = |target: &PathBuf| target.starts_with("/dev/dri") || target.starts_with("/dev/accel");
                let fdinfo = folder.join("fdinfo").join(name);
                let content = target.as_ref().is_none_or(is_device).then(|| std::fs::read(&file).ok()).flatten();
                let content = scrubbed(&fdinfo, &content.unwrap_or_default());
                if !content.is_empty() {
                    self.entries.insert(fdinfo, FixtureEntry::File(content));
                    self.entries
                        .extend(target.map(|target| (folder.join("fd").join(name), FixtureEntry::Link(target))));
                }
            }
            if self.entries.len() > before {
                self.entries.insert(folder.join("comm"), FixtureEntry::File(format!("app{number}\n").into()));
                number += 1;
            }
        }
    }
}
