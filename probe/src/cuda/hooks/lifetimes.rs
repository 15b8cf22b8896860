//! The start of the driver, the beginnings and ends of captures, and the ends of streams and contexts.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use super::define::hooks;
use crate::core::panic::catch_panic;
use crate::cuda::conditions::Condition::Capturing;
use crate::cuda::contexts::Scope;
use crate::cuda::driver::{self, Handle, Ordinal, SUCCESS, Status, ask};
use crate::cuda::handles::Stream;
use crate::cuda::{backlog, capture, contexts, cupti, devices};

/// Calls that retain a primary context.
static RETAINS_BEGUN: AtomicU64 = AtomicU64::new(0);
static RETAINS_ENDED: AtomicU64 = AtomicU64::new(0);

hooks! {
    fn cuInit(flags: u32) = |next| {
        let status = next();
        if status == SUCCESS {
            catch_panic(backlog::start);
            catch_panic(cupti::start);
        }
        status
    };
    fn cuStreamBeginCapture(stream: Handle) = |next, on| begin_capture(on(stream), next());
    fn cuStreamBeginCapture_v2(stream: Handle, mode: c_int) = |next, on| begin_capture(on(stream), next());
    fn cuStreamBeginCaptureToGraph(stream: Handle, graph: Handle, nodes: usize, edges: usize, count: usize, mode: c_int) =
        |next, on| begin_capture(on(stream), next());
    fn cuStreamBeginRecaptureToGraph(stream: Handle, mode: c_int, graph: Handle, callback: usize, data: usize) =
        |next, on| begin_capture(on(stream), next());
    fn cuStreamEndCapture(stream: Handle, graph: usize) = |next, on| end_capture(on(stream), next());
    // Into a graphics API's command buffer.
    fn cuStreamBeginCaptureToCig(stream: Handle, parameters: usize) = |next, on| begin_capture(on(stream), next());
    fn cuStreamEndCaptureToCig(stream: Handle) = |next, on| end_capture(on(stream), next());
    fn cuStreamDestroy(stream: Handle) = |next| destroy_stream(Stream(stream), next);
    fn cuStreamDestroy_v2(stream: Handle) = |next| destroy_stream(Stream(stream), next);

    fn cuCtxDestroy(context: Handle) = |next| destroy_context(context, next);
    fn cuCtxDestroy_v2(context: Handle) = |next| destroy_context(context, next);
    fn cuCtxDetach(context: Handle) = |next| destroy_context(context, next);
    // The probe knows a green context only by the plain one that stands for it.
    fn cuGreenCtxDestroy(context: Handle) = |next| contexts::close(Scope::All, next, |status| status == SUCCESS);
    fn cuDevicePrimaryCtxRetain(context: usize, device: Ordinal) = |next| {
        RETAINS_BEGUN.fetch_add(1, SeqCst);
        let status = next();
        RETAINS_ENDED.fetch_add(1, SeqCst);
        status
    };
    fn cuDevicePrimaryCtxReset(device: Ordinal) = |next| reset(device, next);
    fn cuDevicePrimaryCtxReset_v2(device: Ordinal) = |next| reset(device, next);
    fn cuDevicePrimaryCtxRelease(device: Ordinal) = |next| release(device, next);
    fn cuDevicePrimaryCtxRelease_v2(device: Ordinal) = |next| release(device, next);
}

unsafe fn begin_capture(stream: Stream, status: Status) -> Status {
    if status == SUCCESS {
        // SAFETY: the driver has taken the stream, which keeps its context alive.
        catch_panic(|| unsafe {
            // So that the capture is forgotten if its context is destroyed.
            stream.context().map(|context| contexts::find_or_add(context));
            capture::note(stream, true);
        });
    }
    status
}

/// A call that fails may have ended the capture too.
unsafe fn end_capture(stream: Stream, status: Status) -> Status {
    // SAFETY: the stream is the program's.
    catch_panic(|| unsafe {
        if Capturing.holds() && (status == SUCCESS || !capture::is_capturing(stream)) {
            capture::note(stream, false);
        }
    });
    status
}

unsafe fn destroy_stream(stream: Stream, call: impl FnOnce() -> Status) -> Status {
    catch_panic(|| {
        devices::forget(stream);
        if Capturing.holds() && !stream.is_default() {
            // SAFETY: the stream is the program's.
            unsafe { capture::note(stream, false) };
        }
    });
    call()
}

/// Whatever it returns: after a sticky error, a call may report that and still do its work.
fn destroy_context(handle: Handle, call: impl FnOnce() -> Status) -> Status {
    contexts::close(Scope::One(handle), call, |_| true)
}

fn reset(device: Ordinal, call: impl FnOnce() -> Status) -> Status {
    contexts::close(Scope::OnDevice(device), call, |_| true)
}

/// Only the last release destroys the context. One that is active afterwards may be new, if a thread retained it meanwhile.
fn release(device: Ordinal, call: impl FnOnce() -> Status) -> Status {
    // SAFETY: both answers have a place, and the driver checks the ordinal.
    let active = || ask(|active| unsafe { driver::primary_state(device, &mut 0, active) });
    let retains = RETAINS_ENDED.load(SeqCst);
    let is_gone = |_| active().is_none_or(|active| active == 0) || RETAINS_BEGUN.load(SeqCst) != retains;
    contexts::close(Scope::OnDevice(device), call, is_gone)
}
