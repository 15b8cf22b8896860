//! Follows a file as it grows.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Lines;
use super::lines::CHUNK_BYTES;

/// What became of a file that has no more to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// It is small, and was written again with the same content.
    Touched,
    /// It was removed, replaced, cut short or written again from its start.
    Replaced,
}

pub struct Tail {
    path: PathBuf,
    file: File,
    lines: Lines,
    /// How the file began when it was last read to its end. A file written anew can be as long as the old one.
    head: Vec<u8>,
    modified: Option<SystemTime>,
}

impl Tail {
    /// `file` is `path`, opened: a regular file or a FIFO.
    pub fn new(path: &Path, file: File) -> Self {
        Self { path: path.to_owned(), file, lines: Lines::default(), head: Vec::new(), modified: None }
    }

    /// The next line may lack its start.
    pub fn go_to(&mut self, position: u64) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(position))?;
        self.lines = Lines::default();
        Ok(())
    }

    /// 0 for a FIFO.
    pub fn position(&self) -> u64 {
        (&self.file).stream_position().unwrap_or_default()
    }

    /// When the file had last been written, as of the last read.
    pub fn modified(&self) -> Option<SystemTime> {
        self.modified
    }

    /// Reads one piece. False if there was nothing new; ask for `change` before reading on.
    pub fn read(&mut self, on_line: impl FnMut(&str)) -> io::Result<bool> {
        let more = self.lines.read_from(&self.file, on_line)?;
        if more {
            self.modified = self.file.metadata()?.modified().ok();
            if self.head.len() < CHUNK_BYTES {
                self.head = self.read_head();
            }
        }
        Ok(more)
    }

    pub fn change(&mut self) -> Change {
        let (Ok(opened), Ok(named)) = (self.file.metadata(), self.path.metadata()) else { return Change::Replaced };
        if (opened.dev(), opened.ino()) != (named.dev(), named.ino()) {
            return Change::Replaced;
        }
        let modified = opened.modified().ok();
        match self.file.stream_position() {
            Ok(position) if opened.len() < position => Change::Replaced,
            Ok(_) if modified == self.modified => Change::None,
            Ok(_) if !self.read_head().starts_with(&self.head) => Change::Replaced,
            Ok(position) if position == opened.len() && (1..CHUNK_BYTES as u64).contains(&position) => Change::Touched,
            _ => Change::None,
        }
    }

    fn read_head(&self) -> Vec<u8> {
        let mut head = vec![0; CHUNK_BYTES];
        let count = self.file.read_at(&mut head, 0).unwrap_or_default();
        head.truncate(count);
        head
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::Write;
    use std::time::{Duration, SystemTime};

    use super::{Change, Tail};

    #[test]
    fn growth_is_told_from_every_kind_of_rewriting() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let append = || File::options().append(true).open(&path).unwrap();
        let change_after = |edit: &dyn Fn()| {
            fs::write(&path, "one\ntwo\n").unwrap();
            append().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
            let mut tail = Tail::new(&path, File::open(&path).unwrap());
            while tail.read(|_| ()).unwrap() {}
            edit();
            tail.change()
        };
        assert_eq!(change_after(&|| ()), Change::None);
        assert_eq!(change_after(&|| append().write_all(b"three\n").unwrap()), Change::None);
        assert_eq!(change_after(&|| fs::write(&path, "one\ntwo\n").unwrap()), Change::Touched);
        for other in ["", "uno\ndos\n", "uno\ndos\ntres\n"] {
            assert_eq!(change_after(&|| fs::write(&path, other).unwrap()), Change::Replaced);
        }
        assert_eq!(change_after(&|| fs::remove_file(&path).unwrap()), Change::Replaced);
    }
}
