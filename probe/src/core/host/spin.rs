//! CPU time that is burnt on waiting outside the submitter's waits: in a loop of polls, or in another thread's wait.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::clock::{self, MICROSECOND, MILLISECOND};

/// Between polls that are further apart, the thread may have slept or worked.
const LONGEST_POLL_GAP: u64 = 10 * MICROSECOND;
/// Reading a thread's CPU clock is a system call, so one wait in this time is measured.
const MEASURING_PERIOD: u64 = 4 * MILLISECOND;

static SPUN: AtomicU64 = AtomicU64::new(0);
static MEASURE_FROM: AtomicU64 = AtomicU64::new(0);
/// Decaying sums over the waits that were measured.
static MEASURED_WALL: AtomicU64 = AtomicU64::new(0);
static MEASURED_CPU: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static POLLED_AT: Cell<u64> = const { Cell::new(0) };
}

/// The program asked whether a command had finished, and it had not.
pub fn note_unfinished_poll() {
    let now = clock::monotonic();
    let gap = now.saturating_sub(POLLED_AT.replace(now));
    if gap <= LONGEST_POLL_GAP {
        SPUN.fetch_add(gap, Relaxed);
    }
}

pub fn take() -> u64 {
    SPUN.swap(0, Relaxed)
}

/// The thread's CPU time as a wait began.
pub struct Spin(Option<u64>);

impl Spin {
    pub const UNMEASURED: Self = Self(None);

    #[cold]
    pub fn begin(now: u64) -> Self {
        let due = MEASURE_FROM.fetch_update(Relaxed, Relaxed, |from| (now >= from).then_some(now + MEASURING_PERIOD));
        Self(due.is_ok().then(clock::thread_cpu))
    }

    #[inline(always)]
    pub fn end(self, wall: u64, is_the_submitters: bool) {
        let measured = self.0.map(|before| clock::thread_cpu().saturating_sub(before));
        for (sum, new) in measured.iter().flat_map(|&cpu| [(&MEASURED_WALL, wall), (&MEASURED_CPU, cpu)]) {
            sum.store(sum.load(Relaxed) / 8 * 7 + new, Relaxed);
        }
        if !is_the_submitters {
            let share = MEASURED_CPU.load(Relaxed) as f64 / MEASURED_WALL.load(Relaxed).max(1) as f64;
            SPUN.fetch_add(measured.unwrap_or((wall as f64 * share.min(1.0)) as u64), Relaxed);
        }
    }
}
