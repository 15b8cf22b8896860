//! Named ranges of a program's time. Those that the user has named as frames are sent, and others to a recording.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use accel_protocol::{Message, env};

use super::{host, lifecycle, outbox};
use crate::os::clock::{self, SECOND};

/// The id of a range whose end is of no interest. Any other is the time at which it began.
pub const UNREPORTED: u64 = 1;
/// A framework may mark every operator. Each depth has an allowance, so that those do not crowd out the steps.
const OTHERS_A_SECOND: u64 = 2000;
const DEPTHS: usize = 3;
const DEEPEST: usize = 16;

static PREFIX: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var(env::FRAME_RANGE).ok().filter(|set| !set.is_empty()));
static SENDS_OTHERS: LazyLock<bool> = LazyLock::new(|| std::env::var_os(env::ALL_RANGES).is_some_and(|set| set == "1"));
/// By depth: the allowance is used up until this time.
static SPENT_UNTIL: [AtomicU64; DEPTHS] = [const { AtomicU64::new(0) }; DEPTHS];

pub fn are_wanted() -> bool {
    PREFIX.is_some() || *SENDS_OTHERS
}

pub fn chosen_prefix(name: &str) -> Option<&'static String> {
    PREFIX.as_ref().filter(|prefix| name.starts_with(*prefix))
}

/// `outer` names the ranges that it lies in. Gives its id.
pub fn begin<'a>(name: &str, outer: impl IntoIterator<Item = &'a str>) -> u64 {
    let chosen = chosen_prefix(name).map_or(0, String::len);
    if chosen == 0 && !*SENDS_OTHERS {
        return UNREPORTED;
    }
    let shared_with = |other: &str| other.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
    let (depth, shared) =
        outer.into_iter().fold((0, 0), |(depth, most), other| (depth + 1, shared_with(other).max(most)));
    let at = clock::monotonic();
    let spend = |until: u64| (until <= at).then(|| until.max(at.saturating_sub(SECOND)) + SECOND / OTHERS_A_SECOND);
    if chosen > shared {
        lifecycle::start();
        host::end_frame(at);
    } else if !*SENDS_OTHERS
        || SPENT_UNTIL.get(depth).is_none_or(|spent| spent.fetch_update(Relaxed, Relaxed, spend).is_err())
    {
        return UNREPORTED;
    }
    lifecycle::start();
    outbox::send_or_count(Message::Range { at, name: name.into(), chosen: chosen as u32, shared: shared as u32 });
    at
}

pub fn end(id: u64) {
    if id > UNREPORTED {
        outbox::send_or_count(Message::RangeEnd { at: clock::monotonic(), began_at: id });
    }
}

/// Ranges that nest.
#[derive(Default)]
pub struct Stack {
    /// The names and ids of the outer ranges, and the number of those too deep to keep.
    open: Vec<(String, u64)>,
    deeper: usize,
}

impl Stack {
    pub fn depth(&self) -> usize {
        self.open.len() + self.deeper
    }

    /// Gives the number of ranges around the new one.
    pub fn push(&mut self, name: impl FnOnce() -> String) -> usize {
        if self.open.len() < DEEPEST {
            let name = name();
            let id = begin(&name, self.open.iter().map(|(outer, _)| outer.as_str()));
            self.open.push((name, id));
        } else {
            self.deeper += 1;
        }
        self.depth() - 1
    }

    /// The id of the innermost, which the caller is to [`end`].
    pub fn pop(&mut self) -> Option<u64> {
        if self.deeper == 0 {
            return Some(self.open.pop()?.1);
        }
        self.deeper -= 1;
        Some(UNREPORTED)
    }
}
