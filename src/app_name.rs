//! The name of another process, as its probe would report it, and its owner.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use accel_protocol::{app_name, shorten};

use crate::model::{AppId, Owner};
use crate::owner::{Owners, Placement};

/// Long enough for a thread to get its turn on a busy host, and short enough that readings do not go stale.
const PATIENCE: Duration = Duration::from_millis(250);
/// Bounds the threads that hung processes can hold, and with them the time spent waiting.
const MOST_READERS: usize = 8;
/// Of a command line or an environment. What comes later is not seen.
const MOST_BYTES: u64 = 1 << 20;

/// `cmdline` and `environ` lie in the process's memory, so reading them takes its mmap lock, which a hung process
/// can hold for ever. They are read once, on another thread. Until then, or failing that, the name is `comm`.
#[derive(Default)]
pub struct AppName {
    comm: String,
    lookup: Lookup,
    owner: Owner,
    has_its_owner: bool,
}

#[derive(Default)]
enum Lookup {
    #[default]
    Due,
    Pending(Receiver<Option<String>>),
    Done(Option<String>),
}

impl AppName {
    /// `process` is its folder in procfs. A process that has ended keeps its name.
    pub fn refresh(&mut self, process: &Path) {
        let Some(comm) = read(&process.join("comm")) else { return };
        let comm = String::from_utf8_lossy(&comm);
        let comm = comm.trim_end_matches('\n');
        // `comm` takes no lock, and changes when the process runs another program.
        if comm != self.comm {
            *self = Self { comm: comm.to_owned(), ..Self::default() };
        }
        let mut patience = Duration::ZERO;
        if let Lookup::Due = self.lookup
            && let Some(answer) = start_lookup(process)
        {
            (self.lookup, patience) = (Lookup::Pending(answer), PATIENCE);
        }
        if let Lookup::Pending(answer) = &self.lookup
            && let Ok(name) = answer.recv_timeout(patience)
        {
            self.lookup = Lookup::Done(name);
        }
    }

    /// Also learns its owner. A pod's name may come a moment after its process.
    pub fn refresh_with_owner(&mut self, process: &Path, owners: &Owners) {
        self.refresh(process);
        if !self.has_its_owner
            && let Some((owner, unnamed)) = Placement::read(process).map(|placement| owners.of(&placement))
        {
            (self.owner, self.has_its_owner) = (owner, unnamed.is_none());
        }
    }

    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// `None` for a process outside this PID namespace.
    pub fn known(&self) -> Option<&str> {
        match &self.lookup {
            Lookup::Done(Some(name)) => Some(name),
            _ => Some(&*self.comm).filter(|comm| !comm.is_empty()),
        }
    }

    pub fn label(&self) -> &str {
        self.known().unwrap_or(app_name::UNKNOWN)
    }

    pub fn id(&self) -> AppId {
        AppId::new(self.label(), &self.owner)
    }
}

fn start_lookup(process: &Path) -> Option<Receiver<Option<String>>> {
    // Each reader holds a clone.
    static READERS: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
    let place = (Arc::strong_count(&READERS) <= MOST_READERS).then(|| READERS.clone())?;
    let (process, (sender, answer)) = (process.to_owned(), mpsc::channel());
    let look_up = move || {
        let given = read(&process.join("environ")).and_then(|block| app_name::from_environment(&block));
        let name = given.or_else(|| app_name::from_command_line(&read(&process.join("cmdline"))?));
        drop(place);
        let _nobody_may_be_waiting = sender.send(name.map(|name| shorten(&name).into_owned()));
    };
    std::thread::Builder::new().name("app-name".into()).spawn(look_up).ok().map(|_| answer)
}

/// Not through `hardware::Host`, which keeps what it reads for `doctor`: arguments and variables hold secrets.
fn read(path: &Path) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut content)).ok().map(|_| content)
}

#[cfg(test)]
mod tests {
    use std::fs::write;

    use rustix::fs::{CWD, FileType, Mode, mknodat};

    use super::AppName;

    #[test]
    fn the_command_line_is_read_again_only_for_another_program() {
        let (process, mut name) = (tempfile::tempdir().unwrap(), AppName::default());
        for (comm, cmdline, expected) in
            [("sh", "", "sh"), ("python3", "python3\0a.py\0", "a.py"), ("python3", "python3\0b.py\0", "a.py")]
        {
            write(process.path().join("comm"), format!("{comm}\n")).unwrap();
            write(process.path().join("cmdline"), cmdline).unwrap();
            name.refresh(process.path());
            settle(&mut name, process.path());
            assert_eq!(name.label(), expected);
        }
    }

    #[test]
    fn a_command_line_that_blocks_gives_comm_until_it_answers() {
        let (process, mut name) = (tempfile::tempdir().unwrap(), AppName::default());
        let cmdline = process.path().join("cmdline");
        write(process.path().join("comm"), "python3\n").unwrap();
        mknodat(CWD, &cmdline, FileType::Fifo, Mode::RWXU, 0).unwrap();
        name.refresh(process.path());
        assert_eq!(name.label(), "python3");
        write(cmdline, "python3\0train.py\0").unwrap();
        settle(&mut name, process.path());
        assert_eq!(name.label(), "train.py");
    }

    fn settle(name: &mut AppName, process: &std::path::Path) {
        while !matches!(name.lookup, super::Lookup::Done(_)) {
            std::thread::yield_now();
            name.refresh(process);
        }
    }
}
