//! Opens a command's output files so that none costs another file, and none waits for ever.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdin, stdout};

/// How long a pipe's reader may take to turn up, once there is nothing else to wait for.
pub const PATIENCE_WITH_A_PIPE: Duration = Duration::from_secs(3);

pub struct Output<'a> {
    pub flag: &'static str,
    pub path: &'a Path,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// Text, written at the end: it can follow what a program wrote to a stream.
    Report,
    /// Anything else in its file would make it unreadable.
    Binary,
}

impl<'a> Output<'a> {
    /// Those whose flags were given.
    pub fn reports<const N: usize>(flags: [(&'static str, &'a Option<PathBuf>); N]) -> Vec<Self> {
        let given =
            |(flag, path): (_, &'a Option<_>)| Some(Self { flag, path: path.as_deref()?, content: Content::Report });
        flags.into_iter().filter_map(given).collect()
    }
}

/// The same through any link. Only regular files have one, since only they can be overwritten.
fn identity(found: io::Result<Metadata>) -> Option<(u64, u64)> {
    found.ok().filter(Metadata::is_file).map(|found| (found.dev(), found.ino()))
}

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

fn named_stream(path: &Path) -> Option<BorrowedFd<'static>> {
    match path.to_str()? {
        "-" | "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1" => Some(stdout()),
        "/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2" => Some(stderr()),
        _ => None,
    }
}

/// Finds, before a long run, an output that cannot be written or is also another file of the command. It changes no file.
pub fn check(outputs: &[Output], inputs: &[&Path]) -> anyhow::Result<()> {
    // They must exist to be compared.
    let new: Vec<_> =
        outputs.iter().map(|output| output.path).filter(|path| !path.exists() && !is_standard_output(path)).collect();
    let verdict = compare(outputs, inputs);
    new.iter().for_each(|path| drop(path.canonicalize().and_then(std::fs::remove_file)));
    verdict
}

fn compare(outputs: &[Output], inputs: &[&Path]) -> anyhow::Result<()> {
    let of_stream = |stream: BorrowedFd| identity(stream.try_clone_to_owned().and_then(|fd| File::from(fd).metadata()));
    // Opening a pipe just to look would end its reader.
    for Output { path, .. } in outputs.iter().filter(|output| !is_standard_output(output.path)) {
        if path.metadata().ok().is_none_or(|found| found.is_file() || found.is_dir()) {
            File::options().append(true).create(true).open(path).with_context(|| cannot_write(path))?;
        }
    }
    let mut taken: Vec<_> = inputs.iter().map(|path| (identity(path.metadata()), path.display().to_string())).collect();
    taken.push((of_stream(stdin()), "standard input".into()));
    let streams = [(of_stream(stdout()), "standard output".into()), (of_stream(stderr()), "standard error".into())];
    for Output { flag, path, content } in outputs {
        let own = if is_standard_output(path) { of_stream(stdout()) } else { identity(path.metadata()) };
        let Some(own) = own else { continue };
        let shares_a_stream = is_standard_output(path) || (named_stream(path).is_some() && *content == Content::Report);
        let mut others = taken.iter().chain(streams.iter().filter(|_| !shares_a_stream));
        if let Some((_, other)) = others.find(|(other, _)| *other == Some(own)) {
            bail!("{flag} {} would overwrite {other}", path.display());
        }
        taken.push((Some(own), format!("the output of {flag}")));
    }
    Ok(())
}

/// Fails with `WouldBlock` if it is a pipe that has no reader within `patience`.
pub fn create(path: &Path, patience: Duration) -> io::Result<File> {
    // Opened anew, a redirected stream would be written from its start.
    if let Some(stream) = named_stream(path) {
        return Ok(stream.try_clone_to_owned()?.into());
    }
    let deadline = Instant::now() + patience;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::CLOEXEC | OFlags::NONBLOCK;
    loop {
        match rustix::fs::open(path, flags, Mode::from_raw_mode(0o666)) {
            Ok(file) => {
                rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
                return Ok(file.into());
            }
            Err(Errno::NXIO) if path.metadata()?.file_type().is_fifo() => {}
            Err(error) => return Err(error.into()),
        }
        if Instant::now() >= deadline {
            return Err(io::Error::new(io::ErrorKind::WouldBlock, "nothing reads this pipe"));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Does nothing if there is no `path`.
pub fn write(path: &Option<PathBuf>, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> anyhow::Result<()> {
    let Some(path) = path else { return Ok(()) };
    let file = create(path, PATIENCE_WITH_A_PIPE).map(BufWriter::new);
    let written = file.and_then(|mut file| fill(&mut file).and_then(|()| file.flush()));
    if is_standard_output(path) { printed(written) } else { written.with_context(|| cannot_write(path)) }
}

pub fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut out = io::stdout();
    printed(out.write_all(text.as_ref()).and_then(|()| out.flush()))
}

/// A reader such as `head` may leave early, which is no failure.
fn printed(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write standard output"),
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
