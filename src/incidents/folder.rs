//! The incidents on disk. The files are the only index, so a restart has nothing to rebuild.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use serde::Serialize;

use super::summary::Summary;
use crate::limits::Limit;
use crate::recording::{self, Recording};

/// Listing reads the start of each.
const MOST_INCIDENTS: usize = 1000;
/// Older ones are the first to give up their room.
const STALE: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_APP_IN_A_NAME: usize = 40;
/// Of a file that is still being written.
const PARTIAL: &str = ".partial-incident-";

pub struct Folder {
    path: PathBuf,
    max_bytes: u64,
    failure: Mutex<Option<String>>,
}

#[derive(Debug, Serialize)]
pub struct Incident {
    /// Its file's name without `.rec`. It needs no escaping in a URL or a shell.
    pub id: String,
    #[serde(flatten)]
    pub summary: Summary,
    pub bytes: u64,
}

impl Folder {
    /// Fails for a wrong path. A full or read-only disk is no reason not to serve.
    pub fn open(path: &Path, max_bytes: u64) -> anyhow::Result<Self> {
        let folder = Self { path: path.into(), max_bytes, failure: Mutex::default() };
        let writable = || Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?);
        if let Err(error) = fs::create_dir_all(path).and_then(|()| writable()) {
            let kind = error.kind();
            let error = anyhow::Error::from(error).context(format!("cannot keep incidents in {}", path.display()));
            ensure!(
                matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem),
                error
            );
            folder.fail(&error);
        }
        let entries = path.read_dir().into_iter().flatten().flatten();
        for left_by_a_kill in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PARTIAL)) {
            let _ = fs::remove_file(left_by_a_kill.path());
        }
        if let Err(error) = folder.make_room(folder.list(), None) {
            folder.fail(&anyhow::Error::from(error).context("cannot remove an old incident"));
        }
        Ok(folder)
    }

    /// The newest first. Files that are no incidents are neither listed nor ever removed.
    pub fn list(&self) -> Vec<Incident> {
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        let incident = |entry: fs::DirEntry| self.find(entry.file_name().to_str()?.strip_suffix(".rec")?);
        let mut incidents: Vec<_> = entries.filter_map(incident).collect();
        incidents.sort_by(|a, b| (&b.summary.time, &b.id).cmp(&(&a.summary.time, &a.id)));
        incidents
    }

    /// The recording. `id` may come from anyone.
    pub fn read(&self, id: &str) -> Option<Vec<u8>> {
        self.find(id).and_then(|_| fs::read(self.file(id)).ok())
    }

    /// Why the latest incident was not kept, if it was not.
    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    /// Takes the place of an earlier recording of the same incident. `serial` tells an app's processes apart.
    pub(super) fn keep(&self, summary: Summary, serial: u64, recording: &Recording) -> anyhow::Result<()> {
        let bytes = recording.to_bytes(&serde_json::to_string(&summary)?)?;
        let time: String = summary.time.chars().filter(|each| !"-:".contains(*each)).take(15).collect();
        let app = summary.app.chars().map(|each| if is_plain(each) { each } else { '_' });
        let id = format!("{time}Z-{}-{serial}", String::from_iter(app.take(LONGEST_APP_IN_A_NAME)));
        let incident = Incident { id, summary, bytes: bytes.len() as u64 };
        ensure!(incident.bytes <= self.max_bytes, "its {} bytes are more than --incidents.max-bytes", incident.bytes);
        let others = self.list().into_iter().filter(|other| other.id != incident.id).collect();
        let write = || {
            self.make_room(others, Some(&incident))?;
            self.write(&incident.id, &bytes)
        };
        write().with_context(|| format!("cannot write in {}", self.path.display()))?;
        self.failure.lock().take();
        Ok(())
    }

    /// Says each kind of failure once, since a full disk may hold the log too.
    pub(super) fn fail(&self, error: &anyhow::Error) {
        Limit::IncidentStorage.refuse(1);
        let text = format!("{error:#}");
        if self.failure.lock().replace(text.clone()).as_ref() != Some(&text) {
            tracing::warn!("{text}");
        }
    }

    fn file(&self, id: &str) -> PathBuf {
        self.path.join(format!("{id}.rec"))
    }

    fn find(&self, id: &str) -> Option<Incident> {
        let file = id.chars().all(is_plain).then(|| self.file(id))?;
        let bytes = file.symlink_metadata().ok().filter(fs::Metadata::is_file)?.len();
        let comment = recording::comment_of(BufReader::new(File::open(file).ok()?))?;
        Some(Incident { id: id.into(), summary: serde_json::from_slice(&comment).ok()?, bytes })
    }

    /// A file has its name only once it is whole.
    fn write(&self, id: &str, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.path)?;
        let create = |path: &Path| File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(PARTIAL).make_in(&self.path, create)?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.file(id))?;
        Ok(())
    }

    /// The oldest goes of the app that takes most room beyond its newest, so a program that flaps displaces its own.
    /// Pods come and go, so an app is one for each namespace.
    fn make_room(&self, mut newest_first: Vec<Incident>, new: Option<&Incident>) -> io::Result<()> {
        // Or the only incidents of apps that are long gone would leave every other app just one.
        let stale_before = humantime::format_rfc3339(SystemTime::now().max(UNIX_EPOCH + STALE) - STALE).to_string();
        loop {
            let all = || new.into_iter().chain(&newest_first);
            if all().count() <= MOST_INCIDENTS && all().map(|each| each.bytes).sum::<u64>() <= self.max_bytes {
                return Ok(());
            }
            let mut rooms = HashMap::<_, u128>::new();
            for each in all() {
                // A small one takes up one of the places all the same.
                let room = u128::from(each.bytes.max(self.max_bytes / MOST_INCIDENTS as u64));
                rooms.entry(app_of(each)).and_modify(|older| *older += room).or_default();
            }
            let oldest = (0..newest_first.len()).max_by_key(|&index| rooms[&app_of(&newest_first[index])]);
            let is_stale = |index: &usize| newest_first[*index].summary.time < stale_before;
            let Some(oldest) = newest_first.len().checked_sub(1).filter(is_stale).or(oldest) else { return Ok(()) };
            fs::remove_file(self.file(&newest_first.remove(oldest).id))?;
        }
    }
}

fn app_of(Incident { summary, .. }: &Incident) -> (&str, Option<&str>) {
    (&summary.app, summary.owner.namespace.as_deref())
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_".contains(character)
}
