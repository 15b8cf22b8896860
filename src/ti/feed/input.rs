//! Reads the feed, and opens it again whenever it ends.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use rustix::termios::{ControlModes, OptionalActions, tcgetattr, tcsetattr};

use super::FeedValues;
use super::command::FeedCommand;
use crate::model::Time;
use crate::text::{Change, Lines, Tail};
use crate::ti::console::ConsoleParser;

const FILE_POLL: Duration = Duration::from_millis(100);
/// Of a log that is already long, only this much of its end is read.
const BACKLOG_BYTES: u64 = 256 * 1024;
/// After each read, so that a flood cannot take a whole CPU. It allows some 800 kB a second.
const BREATHER: Duration = Duration::from_millis(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A command that prints nothing for this many timeouts has hung, as ssh does when the board loses power.
const TIMEOUTS_TO_RESTART: u32 = 3;

/// What the reading thread and the sampler share. The thread ends once the sampler has let go of it.
pub struct FeedState {
    pub values: FeedValues,
    /// Why the input cannot be read.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FeedInput {
    Stdin,
    /// A file, a FIFO or a serial device. `baud` is for the last.
    Path {
        path: PathBuf,
        baud: u32,
    },
    /// For `sh -c`.
    Command(String),
}

pub struct FeedReader {
    shared: Weak<Mutex<FeedState>>,
    timeout: Duration,
    parser: ConsoleParser,
    had_records: bool,
}

impl FeedReader {
    pub fn new(shared: Weak<Mutex<FeedState>>, timeout: Duration) -> Self {
        Self { shared, timeout, parser: ConsoleParser::default(), had_records: false }
    }

    pub fn keep_reading(mut self, input: &FeedInput) {
        let mut pause = SHORTEST_PAUSE;
        while self.is_wanted() {
            let result = match input {
                FeedInput::Stdin => self.read_stdin(),
                FeedInput::Path { path, baud } => {
                    self.read_path(path, *baud).with_context(|| format!("cannot read the feed {}", path.display()))
                }
                FeedInput::Command(command) => self.read_command(command),
            };
            let Err(error) = result else { continue };
            if let Some(shared) = self.shared.upgrade() {
                shared.lock().trouble = Some(format!("{error:#}"));
            }
            if *input == FeedInput::Stdin {
                return;
            }
            pause = if std::mem::take(&mut self.had_records) { SHORTEST_PAUSE } else { pause };
            tracing::debug!("{error:#}; trying again in {pause:?}");
            sleep(pause);
            // Looking for a file costs nothing, unlike a login.
            if matches!(input, FeedInput::Command(_)) {
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }

    fn is_wanted(&self) -> bool {
        self.shared.strong_count() > 0
    }

    fn line(&mut self, line: &str) {
        if let Some((record, shared)) = self.parser.line(line).zip(self.shared.upgrade()) {
            let mut shared = shared.lock();
            shared.values.apply(Time::now(), record);
            shared.trouble = None;
            self.had_records = true;
        }
    }

    /// Gives the last line if it has no end.
    fn read_stream(&mut self, mut stream: impl Read) -> std::io::Result<Option<String>> {
        let mut lines = Lines::default();
        while self.is_wanted() && lines.read_from(&mut stream, |line| self.line(line))? {
            sleep(BREATHER);
        }
        Ok(lines.finish())
    }

    fn read_stdin(&mut self) -> anyhow::Result<()> {
        if let Some(last) = self.read_stream(std::io::stdin()).context("cannot read the feed on standard input")? {
            self.line(&last);
        }
        bail!("the feed on standard input has ended")
    }

    fn read_command(&mut self, command: &str) -> anyhow::Result<()> {
        let mut running = FeedCommand::start(command, self.timeout * TIMEOUTS_TO_RESTART).context("cannot start sh")?;
        self.read_stream(&mut running).context("the feed command was stopped")?;
        bail!("the feed command ended ({})", running.finish()?)
    }

    /// Succeeds when the file has been replaced.
    fn read_path(&mut self, path: &Path, baud: u32) -> anyhow::Result<()> {
        // Opening must wait neither for a FIFO's writer nor for a serial line's carrier.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
        rustix::io::ioctl_fionbio(&file, false)?;
        if file.is_terminal() {
            make_raw(&file, baud).context("cannot set up the serial line")?;
        }
        if file.metadata()?.file_type().is_char_device() {
            self.read_stream(file)?;
            bail!("the device hung up");
        }
        let start = file.metadata()?.len().saturating_sub(BACKLOG_BYTES);
        let mut tail = Tail::new(path, file);
        if start > 0 {
            tail.go_to(start)?;
        }
        while self.is_wanted() {
            while self.is_wanted() && tail.read(|line| self.line(line))? {
                sleep(BREATHER);
            }
            sleep(FILE_POLL);
            if tail.change() != Change::None {
                break;
            }
        }
        Ok(())
    }
}

/// Above all this turns off echo, which would type the board's output back into its shell.
fn make_raw(line: &File, baud: u32) -> rustix::io::Result<()> {
    let mut modes = tcgetattr(line)?;
    modes.make_raw();
    modes.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
    modes.set_speed(baud)?;
    tcsetattr(line, OptionalActions::Now, &modes)
}
