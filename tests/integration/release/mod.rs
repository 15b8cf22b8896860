//! What release a2056fa promised. `tests/releases/README.md` says how the promises are kept as data.

mod command_line;
mod frame_marks;
mod probe_stream;
#[path = "../../releases/a2056fa/protocol_user.rs"]
mod protocol_user;
mod reports;
mod routes;
mod series;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::support::{PATIENCE, released};

/// Statements about the exporter, a line each. A later release may make more of them, and never fewer.
type Facts = BTreeSet<String>;

fn broken_promises(file: &str, today: &Facts) -> Vec<String> {
    let promised = std::fs::read_to_string(released(file)).unwrap();
    assert!(!promised.is_empty(), "{file} is empty");
    promised.lines().filter(|fact| !today.contains(*fact)).map(str::to_owned).collect()
}

/// Writes only a file that is missing, so that no switch can take a promise back.
fn is_to_be_pinned(file: &str) -> bool {
    std::env::var_os("PIN_RELEASE").is_some() && !released(file).exists()
}

#[track_caller]
fn assert_kept(file: &str, today: &Facts) {
    if is_to_be_pinned(file) {
        std::fs::write(released(file), today.iter().flat_map(|fact| [fact, "\n"]).collect::<String>()).unwrap();
    }
    let broken = broken_promises(file, today);
    assert!(broken.is_empty(), "these lines of {} no longer hold:\n{}", released(file).display(), broken.join("\n"));
}

/// For a running exporter, whose series appear over its first seconds.
#[track_caller]
fn assert_kept_once_settled(file: &str, observe: impl Fn() -> Facts) {
    if is_to_be_pinned(file) {
        std::thread::sleep(Duration::from_secs(5));
        return assert_kept(file, &observe());
    }
    let deadline = Instant::now() + PATIENCE;
    // Some series expire during the wait, and the last look would blame them too.
    let mut closest = observe();
    while !broken_promises(file, &closest).is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(100));
        closest = std::cmp::min_by_key(closest, observe(), |today| broken_promises(file, today).len());
    }
    assert_kept(file, &closest);
}
