//! How the process's limit on open files is shared out.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::limits::MOST_PROBE_CONNECTIONS;

const FEWEST_PROBE_CONNECTIONS: usize = 256;
/// For HTTP clients, and for files that are open only for a moment.
const SPARE: usize = 128;
const WANTED: u64 = 8192;

/// Shells start programs at 1,024, for the sake of `select`. Not for `run`, whose program would inherit it.
pub fn raise_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(WANTED.min(maximum.unwrap_or(WANTED))));
    let _works_with_fewer = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

pub struct Shares {
    pub probe_connections: usize,
    /// Hardware files that stay open.
    pub kept_files: usize,
}

impl Shares {
    pub fn now() -> Self {
        let limit = getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        let probe_connections = (limit / 4).clamp(FEWEST_PROBE_CONNECTIONS, MOST_PROBE_CONNECTIONS);
        Self { probe_connections, kept_files: limit.saturating_sub(probe_connections + SPARE).max(limit / 4) }
    }
}
