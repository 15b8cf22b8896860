//! `--cuda-timing cupti`: kernels' times from NVIDIA's profiling library, in place of events.
//!
//! The hooks go on counting launches and timing transfers, so the probe needs no subscription, of which there is one.

mod library;
mod records;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use accel_protocol::{Budget, Message, env};

use self::library::Cupti;
use super::conditions::Condition::{self, Capturing};
use super::{devices, driver, handles};
use crate::core::panic::catch_panic;
use crate::core::{notices, settings};
use crate::os::clock::{self, MILLISECOND, SECOND};

const FLUSH_PERIOD: u64 = 100 * MILLISECOND;
/// With kernels launched and waited for all this time, and no record, another profiler has taken CUPTI over.
const LONGEST_SILENCE: u64 = 3 * SECOND;

/// With the count of forks at which it was started: a flush in a child never returns.
static CUPTI: OnceLock<(Cupti, u64)> = OnceLock::new();
static LAUNCHED: AtomicBool = AtomicBool::new(false);
static FLUSHED_AT: AtomicU64 = AtomicU64::new(0);
static SILENCE: AtomicU64 = AtomicU64::new(0);

/// The driver has been initialized.
#[cold]
pub fn start() {
    static TRIED: AtomicBool = AtomicBool::new(false);
    let is_wanted = || std::env::var(env::CUDA_TIMING).is_ok_and(|method| method.trim() == "cupti");
    if TRIED.swap(true, Relaxed) || !is_wanted() || settings::get().budget == Budget::PerSecond(0) {
        return;
    }
    let started = Cupti::load().and_then(|found| {
        let (cupti, _) = CUPTI.get_or_init(|| (found, handles::forks()));
        driver::relaxed(|| cupti.record_kernels(lend, take_back))
    });
    match started {
        Ok(()) => {
            Condition::Cupti.set(true);
            // SAFETY: this library is never unloaded. Handlers run in reverse, so this one precedes CUPTI's own.
            unsafe { libc::atexit(finish) };
        }
        Err(why) => notices::give(Message::Notice { text: format!("Events timed the kernels, since {why}.") }),
    }
}

/// Says whether CUPTI times the kernel or graph that is being launched.
#[inline(always)]
pub fn takes_launch() -> bool {
    let takes = Condition::Cupti.holds();
    if takes {
        LAUNCHED.store(true, Relaxed);
    }
    takes
}

fn running() -> Option<&'static Cupti> {
    CUPTI.get().filter(|(_, forks)| Condition::Cupti.holds() && *forks == handles::forks()).map(|(cupti, _)| cupti)
}

/// The program has just waited. CUPTI hands over only full buffers by itself.
#[inline(always)]
pub fn collect(now: u64) {
    if Condition::Cupti.holds() && now >= FLUSHED_AT.load(Relaxed) + FLUSH_PERIOD && !Capturing.holds() {
        FLUSHED_AT.store(now, Relaxed);
        catch_panic(flush);
    }
}

#[cold]
pub fn flush() {
    let Some(cupti) = running() else { return };
    let silence = FLUSH_PERIOD * u64::from(LAUNCHED.swap(false, Relaxed));
    // A buffer is held back for as long as the device never rests, so the last try takes even that.
    let is_last_try = SILENCE.fetch_add(silence, Relaxed) + silence > LONGEST_SILENCE;
    driver::relaxed(|| cupti.flush(is_last_try));
    if SILENCE.load(Relaxed) > LONGEST_SILENCE && Condition::Cupti.set(false) {
        let text = "CUPTI fell silent, as when another profiler takes it, so events timed the later kernels.".into();
        notices::give(Message::Notice { text });
        devices::all().for_each(devices::tell_method);
    }
}

extern "C" fn finish() {
    catch_panic(|| running().map(|cupti| cupti.flush(true)));
}

unsafe extern "C" fn lend(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    const BYTES: usize = 256 << 10;
    // SAFETY: CUPTI gives three places to write to. With a null buffer it drops records.
    unsafe { (*buffer, *size, *most_records) = (libc::malloc(BYTES).cast(), BYTES, 0) };
}

unsafe extern "C" fn take_back(_: usize, _: u32, buffer: *mut u8, _: usize, filled: usize) {
    catch_panic(|| {
        let cupti = running().filter(|_| filled > 0)?;
        SILENCE.store(0, Relaxed);
        let ahead = cupti.now()?.wrapping_sub(clock::monotonic());
        // SAFETY: CUPTI has filled the buffer with records.
        unsafe { cupti.records(buffer, filled).for_each(|record| _ = records::report(record, ahead)) };
        Some(())
    });
    // SAFETY: it came from `lend`, and CUPTI is done with it.
    unsafe { libc::free(buffer.cast()) };
}
