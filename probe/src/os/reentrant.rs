//! A lock that knows its holder at every instruction, as a signal handler needs.

use std::ptr::null;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};

const SPINS: usize = 100;

pub struct Reentrant {
    holder: AtomicUsize,
    /// How many more times the holder has taken it.
    depth: AtomicU32,
    has_sleepers: AtomicU32,
}

impl Reentrant {
    pub const fn new() -> Self {
        Self { holder: AtomicUsize::new(0), depth: AtomicU32::new(0), has_sleepers: AtomicU32::new(0) }
    }

    pub fn take(&self) {
        // SAFETY: it has no preconditions. A forked child's thread has the same value as the one that forked.
        let me = unsafe { libc::pthread_self() } as usize;
        while let Err(holder) = self.holder.compare_exchange(0, me, SeqCst, Relaxed) {
            if holder == me {
                self.depth.fetch_add(1, Relaxed);
                return;
            }
            self.wait();
        }
    }

    pub fn give_back(&self) {
        if self.depth.load(Relaxed) != 0 {
            self.depth.fetch_sub(1, Relaxed);
            return;
        }
        self.holder.store(0, SeqCst);
        if self.has_sleepers.load(SeqCst) != 0 {
            self.has_sleepers.store(0, SeqCst);
            self.futex(libc::FUTEX_WAKE, i32::MAX);
        }
    }

    #[cold]
    fn wait(&self) {
        if (0..SPINS).inspect(|_| std::hint::spin_loop()).all(|_| self.holder.load(Relaxed) != 0) {
            self.has_sleepers.store(1, SeqCst);
            if self.holder.load(SeqCst) != 0 {
                self.futex(libc::FUTEX_WAIT, 1);
            }
        }
    }

    fn futex(&self, operation: i32, value: i32) {
        let (word, no_timeout) = (self.has_sleepers.as_ptr(), null::<libc::timespec>());
        // SAFETY: the word outlives the call.
        unsafe { libc::syscall(libc::SYS_futex, word, operation | libc::FUTEX_PRIVATE_FLAG, value, no_timeout) };
    }
}

#[cfg(test)]
mod tests {
    use super::{AtomicUsize, Reentrant, Relaxed};

    #[test]
    fn one_thread_holds_it_until_its_outermost_turn_ends() {
        let (lock, count) = (Reentrant::new(), AtomicUsize::new(0));
        let add = || {
            lock.take();
            let before = count.load(Relaxed);
            lock.take();
            lock.give_back();
            if before % 1000 == 0 {
                std::thread::yield_now();
            }
            count.store(before + 1, Relaxed);
            lock.give_back();
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| (0..50_000).for_each(|_| add())))));
        assert_eq!(count.into_inner(), 200_000);
    }
}
