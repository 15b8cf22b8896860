//! The signal state that a child starts with, which the standard library cannot set.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{mem, ptr};

const STANDARD_SIGNALS: std::ops::Range<i32> = 1..32;
static IGNORED_AT_START: AtomicU32 = AtomicU32::new(0);

/// Before `main`, since Rust's runtime ignores SIGPIPE and forgets what it was.
#[used]
// SAFETY: the section holds pointers to C functions, and this one needs nothing of Rust's runtime.
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = note_ignored;

extern "C" fn note_ignored() {
    for signal in STANDARD_SIGNALS {
        // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
        let handler = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction
        };
        IGNORED_AT_START.fetch_or(u32::from(handler == libc::SIG_IGN) << signal, Relaxed);
    }
}

pub fn was_ignored(signal: i32) -> bool {
    IGNORED_AT_START.load(Relaxed) & (1 << signal) != 0
}

/// The child ignores what this process was started ignoring.
pub fn keep_ignored(command: &mut Command) -> &mut Command {
    // SAFETY: the closure only reads an atomic and calls `signal`, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            for signal in STANDARD_SIGNALS.filter(|&signal| was_ignored(signal)) {
                libc::signal(signal, libc::SIG_IGN);
            }
            Ok(())
        })
    }
}

/// Signals to the child stay pending.
pub fn block_all(command: &mut Command) -> &mut Command {
    // SAFETY: both calls are allowed between fork and exec, and zeroes are a valid set.
    unsafe {
        command.pre_exec(|| {
            let mut all = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::sigprocmask(libc::SIG_BLOCK, &all, ptr::null_mut());
            Ok(())
        })
    }
}
