//! Stands between the user and the program without changing what either sees of the other.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::low_level::emulate_default_handler;

use super::inherited::was_ignored;
use super::witness::Witness;

const FORWARDED: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// `timeout` and systemd signal `run` first, and the other processes a moment later.
const SPREAD: Duration = Duration::from_millis(50);
/// How long the files may still take after a request to stop.
const GRACE: Duration = Duration::from_secs(5);

pub struct Supervisor {
    signals: SignalsInfo<WithRawSiginfo>,
    witness: Witness,
}

impl Supervisor {
    /// Make it before the child, so that no signal falls in between.
    pub fn new() -> io::Result<Self> {
        let wanted = FORWARDED.into_iter().filter(|&signal| !was_ignored(signal));
        Ok(Self { signals: SignalsInfo::new(wanted.chain([SIGCHLD]))?, witness: Witness::start() })
    }

    /// From then on, a request to stop ends this process, however stuck its outputs are.
    pub fn wait_for(self, mut child: Child) -> io::Result<ExitStatus> {
        let Self { mut signals, mut witness } = self;
        // What came before the child did not reach it.
        witness.take_seen();
        let (pid, mut shared) = (Pid::from_child(&child), 0_u64);
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let mut arrived: Vec<_> = signals.wait().filter(|info| info.si_signo != SIGCHLD).collect();
            if arrived.is_empty() {
                continue;
            }
            std::thread::sleep(SPREAD);
            arrived.extend(signals.pending().filter(|info| info.si_signo != SIGCHLD));
            shared |= witness.take_seen();
            // The terminal's keys go to the whole group, witness or not.
            let keys = arrived.iter().filter(|info| info.si_code > 0 && matches!(info.si_signo, SIGINT | SIGQUIT));
            keys.for_each(|info| shared |= bit(info.si_signo));
            let in_our_group = getpgid(Some(pid)) == Ok(getpgrp());
            for number in arrived.iter().map(|info| info.si_signo).collect::<BTreeSet<_>>() {
                let has_it = in_our_group && shared & bit(number) != 0;
                shared &= !bit(number);
                if let Some(signal) = Signal::from_named_raw(number).filter(|_| !has_it) {
                    let _ = kill_process(pid, signal);
                }
            }
        };
        // Without the thread, the report is still wanted.
        let _ = std::thread::Builder::new().name("signals".into()).spawn(move || stop_on_request(signals));
        Ok(status)
    }
}

fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

fn stop_on_request(mut signals: SignalsInfo<WithRawSiginfo>) {
    // Not SIGHUP: the files are still wanted when the terminal has gone.
    if let Some(info) = signals.forever().find(|info| matches!(info.si_signo, SIGINT | SIGQUIT | SIGTERM)) {
        std::thread::sleep(GRACE);
        // With no message, since standard error may be what is stuck.
        let _ = emulate_default_handler(info.si_signo);
    }
}

/// The child's exit code, or 128 plus the signal that ended it.
pub fn pass_on(status: ExitStatus) -> ExitCode {
    if status.signal() == Some(SIGINT) {
        // A shell leaves its loop or script only if the command itself died of the interrupt.
        let _ = emulate_default_handler(SIGINT);
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
