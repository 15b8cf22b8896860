//! Stands between the user and the program without changing what either sees of the other.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const FORWARDED: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

pub struct Supervisor(SignalsInfo<WithRawSiginfo>);

impl Supervisor {
    /// Make it before the child, so that no signal falls in between.
    pub fn new() -> io::Result<Self> {
        // A handler would keep the child from inheriting what nohup, say, has set to be ignored.
        let ignored = procfs::process::Process::myself().and_then(|own| own.status()).map_or(0, |status| status.sigign);
        let wanted = FORWARDED.into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
        SignalsInfo::new(wanted.chain([SIGCHLD])).map(Self)
    }

    pub fn wait_for(&mut self, mut child: Child) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            for info in self.0.wait() {
                // The terminal sends its keys' signals to the whole process group, so the child has them already.
                let from_the_keyboard = info.si_code > 0 && matches!(info.si_signo, SIGINT | SIGQUIT);
                if let Some(signal) =
                    Signal::from_named_raw(info.si_signo).filter(|_| info.si_signo != SIGCHLD && !from_the_keyboard)
                {
                    let _ = kill_process(Pid::from_child(&child), signal);
                }
            }
        }
    }
}

/// The child's exit code, or 128 plus the signal that ended it.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    if status.signal() == Some(SIGINT) {
        // A shell leaves its loop or script only if the command itself died of the interrupt.
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
