//! A descriptor inside someone else's process, which counts on getting the low numbers, and may close and reuse any.

use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};

/// Higher numbers would only make the kernel's table larger.
const CEILING: libc::rlim_t = 1024;
const ROOM: RawFd = 16;
const LOWEST: RawFd = libc::STDERR_FILENO + 1;

/// It takes no lock, so that a forked child can close it.
pub struct Descriptor {
    number: AtomicI32,
    identity: AtomicU64,
}

impl Descriptor {
    pub const fn new() -> Self {
        Self { number: AtomicI32::new(-1), identity: AtomicU64::new(0) }
    }

    /// Moves a file that was just opened out of the program's way.
    pub fn keep(&self, file: impl IntoRawFd) {
        let low = file.into_raw_fd();
        let Some(identity) = identity_of(low) else { return };
        let mut limit = libc::rlimit { rlim_cur: CEILING, rlim_max: CEILING };
        // SAFETY: `limit` is valid for writing.
        unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
        let high = (limit.rlim_cur.min(CEILING) as RawFd - ROOM).max(LOWEST);
        // SAFETY: it takes only numbers, and replaces no descriptor.
        let copy =
            |floor: RawFd| Some(unsafe { libc::fcntl(low, libc::F_DUPFD_CLOEXEC, floor) }).filter(|copy| *copy >= 0);
        self.identity.store(identity, Relaxed);
        self.number.store(copy(high).or_else(|| copy(LOWEST)).unwrap_or(-1), Relaxed);
        close_if(low, identity);
    }

    /// `None` also if the program has closed or replaced it.
    pub fn get(&self) -> Option<BorrowedFd<'_>> {
        let number = self.number.load(Relaxed);
        // SAFETY: it was open just now, and only its one user closes it.
        (identity_of(number)? == self.identity.load(Relaxed)).then(|| unsafe { BorrowedFd::borrow_raw(number) })
    }

    pub fn close(&self) {
        close_if(self.number.swap(-1, Relaxed), self.identity.load(Relaxed));
    }
}

fn close_if(number: RawFd, identity: u64) {
    if identity_of(number) == Some(identity) {
        // SAFETY: it is the probe's own file, which nothing will use by this number again.
        unsafe { libc::close(number) };
    }
}

/// Tells the file behind a number from any other that may get it.
fn identity_of(number: RawFd) -> Option<u64> {
    let mut status = MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: `status` is valid for writing, and zeroes are a valid `stat`.
    let status =
        unsafe { (number >= 0 && libc::fstat(number, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    // The fields' widths differ between C libraries.
    #[allow(clippy::unnecessary_cast)]
    Some((status.st_dev as u64).rotate_left(32) ^ status.st_ino as u64)
}

/// Reads a file from its start, and returns how many bytes there were.
pub fn read_from_start(file: BorrowedFd, buffer: &mut [u8]) -> Option<usize> {
    // SAFETY: the buffer is valid for writing, and has that length.
    unsafe { libc::pread(file.as_raw_fd(), buffer.as_mut_ptr().cast(), buffer.len(), 0) }.try_into().ok()
}

/// The user who listens at the far end of a Unix socket.
pub fn peer_user(socket: BorrowedFd) -> Option<u32> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: 0 };
    let (value, mut size) = ((&raw mut peer).cast(), size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: `peer` is valid for writing, and has that size.
    unsafe { libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut size) };
    Some(peer.uid).filter(|user| *user != u32::MAX)
}
