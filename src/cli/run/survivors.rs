//! Finds what a program left running, as one that daemonizes does.
//!
//! By their environment: adopting orphans would change the parent that they see.

use std::io::Read;

use accel_protocol::Address;
use procfs::process::{Process, all_processes};

const MOST_NAMED: usize = 3;

/// `private` is the address that only this run's processes were given.
pub fn note(private: &Address) -> Option<String> {
    let (mark, since) = (private.to_string(), Process::myself().ok()?.stat().ok()?.starttime);
    let describe = |process: Process| {
        let stat = process.stat().ok().filter(|stat| stat.starttime >= since)?;
        let mut environment = Vec::new();
        process.open_relative("environ").ok()?.read_to_end(&mut environment).ok()?;
        String::from_utf8_lossy(&environment).contains(&mark).then(|| format!("{} (process {})", stat.comm, stat.pid))
    };
    let alive: Vec<_> = all_processes().ok()?.flatten().filter_map(describe).collect();
    let more = if alive.len() > MOST_NAMED { format!(" and {} more", alive.len() - MOST_NAMED) } else { String::new() };
    (!alive.is_empty()).then(|| {
        format!(
            "The program ended but left {}{more} still running, and this report stops there. Keep the program in the \
             foreground, or start it with the variables from `accel-exporter env` and ask the exporter for /report.",
            alive[..alive.len().min(MOST_NAMED)].join(", ")
        )
    })
}
