//! Files that block or dawdle. They are read off the sampling threads, less often, and one read at a time.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::io::{Errno, Result};

use super::read::read_whole;
use crate::model::Time;

/// A read that takes longer than this, `STREAK` times running, is slow; as many quick ones undo that.
pub const SLOW_READ: Duration = Duration::from_millis(5);
pub const STREAK: u8 = 3;
const GRACE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct SlowFiles {
    /// Spares healthy machines the look-up.
    any: AtomicBool,
    files: Mutex<HashMap<OsString, Arc<Mutex<SlowFile>>, foldhash::fast::RandomState>>,
}

struct SlowFile {
    inode: Option<u64>,
    reading: bool,
    due: Time,
    content: Result<Vec<u8>>,
    expires: Time,
    quick_reads: u8,
}

impl SlowFile {
    fn finish(&mut self, content: Result<Vec<u8>>, took: Duration) {
        let pause = (took * 20).min(Duration::from_secs(5));
        self.reading = false;
        self.content = content;
        self.due = Time::now() + pause;
        self.expires = self.due + took.min(Duration::from_secs(5)) + GRACE;
        self.quick_reads = if took < SLOW_READ { self.quick_reads + 1 } else { 0 };
    }
}

fn inode(path: &Path) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| metadata.ino())
}

impl SlowFiles {
    /// A sampling thread is stuck in this file.
    pub fn note_blocked(&self, path: &Path) {
        self.insert(path);
    }

    /// That thread came back. What it read is of unknown age, so the file is read afresh.
    pub fn note_unblocked(&self, path: &Path, took: Duration) {
        if let Some(file) = self.get(path) {
            let mut file = file.lock();
            file.finish(Err(Errno::TIMEDOUT), took);
            file.due = Time::now();
        }
    }

    pub fn note_slow(&self, path: &Path, content: Result<Vec<u8>>, took: Duration) {
        self.insert(path).lock().finish(content, took);
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.get(path).is_some()
    }

    /// The last content while it is fresh, starting the next read if one is due. `None` for an ordinary file.
    /// A caller that asks only once in `period` gets what its last call began to read.
    pub fn latest(&self, path: &Arc<Path>, period: Duration) -> Option<Result<Vec<u8>>> {
        let shared = self.get(path)?;
        let mut file = shared.lock();
        if file.quick_reads >= STREAK || file.inode != inode(path) {
            drop(file);
            let mut files = self.files.lock();
            files.remove(path.as_os_str());
            self.any.store(!files.is_empty(), Relaxed);
            return None;
        }
        let now = Time::now();
        if !file.reading && now >= file.due {
            let (shared, path) = (shared.clone(), path.clone());
            let read = move || {
                let content = read_whole(&path);
                let took = Time::now().since(now);
                shared.lock().finish(content, took);
            };
            file.reading = std::thread::Builder::new().name("slow-file".into()).spawn(read).is_ok();
        }
        Some(if now < file.expires + period { file.content.clone() } else { Err(Errno::TIMEDOUT) })
    }

    fn get(&self, path: &Path) -> Option<Arc<Mutex<SlowFile>>> {
        self.any.load(Relaxed).then(|| self.files.lock().get(path.as_os_str()).cloned())?
    }

    fn insert(&self, path: &Path) -> Arc<Mutex<SlowFile>> {
        let (due, expires, content) = (Time(0), Time(0), Err(Errno::TIMEDOUT));
        let file = SlowFile { inode: inode(path), reading: true, due, content, expires, quick_reads: 0 };
        let file = Arc::new(Mutex::new(file));
        let mut files = self.files.lock();
        files.insert(path.into(), file.clone());
        self.any.store(true, Relaxed);
        file
    }
}
