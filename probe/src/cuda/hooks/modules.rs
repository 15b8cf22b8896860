//! Loading and linking code, which may compile it; and unloading it, which frees its handles for other code.

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use super::define::hooks;
use crate::core::host::compile;
use crate::core::panic::catch_panic;
use crate::cuda::driver::{self, Handle, SUCCESS, Status};
use crate::cuda::{graphs, handles, kernels};

/// A pointer that the probe does not follow.
type P = usize;

hooks! {
    fn cuModuleLoad(module: P, file: P) = |next| compile(next);
    fn cuModuleLoadData(module: P, image: P) = |next| compile(next);
    fn cuModuleLoadDataEx(module: P, image: P, count: u32, options: P, values: P) = |next| compile(next);
    fn cuModuleLoadFatBinary(module: P, image: P) = |next| compile(next);
    fn cuLibraryLoadData(library: P, image: P, a: P, b: P, count: u32, c: P, d: P, more: u32) = |next| compile(next);
    fn cuLibraryLoadFromFile(library: P, file: P, a: P, b: P, count: u32, c: P, d: P, more: u32) = |next| compile(next);
    fn cuLibraryGetModule(module: P, library: Handle) = |next| compile(next);
    fn cuFuncLoad(function: Handle) = |next| compile(next);
    fn cuLinkAddData_v2(state: P, kind: u32, data: P, size: usize, name: P, count: u32, options: P, values: P) =
        |next| compile(next);
    fn cuLinkAddFile_v2(state: P, kind: u32, file: P, count: u32, options: P, values: P) = |next| compile(next);
    fn cuLinkComplete(state: P, image: P, size: P) = |next| compile(next);
    fn cuGraphInstantiate(made: P, graph: Handle, node: P, log: P, size: usize) = |next| compile(next);
    fn cuGraphInstantiate_v2(made: P, graph: Handle, node: P, log: P, size: usize) = |next| compile(next);
    fn cuGraphInstantiateWithFlags(made: P, graph: Handle, flags: u64) = |next| compile(next);
    fn cuGraphInstantiateWithParams(made: P, graph: Handle, parameters: P) = |next| compile(next);

    fn cuModuleGetFunction(found: *const Handle, module: Handle, symbol: *const c_char) =
        |next| named(compile(next), found, || Some(CStr::from_ptr(symbol).to_bytes().into()));
    fn cuLibraryGetKernel(found: *const Handle, library: Handle, symbol: *const c_char) =
        |next| named(next(), found, || Some(CStr::from_ptr(symbol).to_bytes().into()));
    fn cuKernelGetFunction(found: *const Handle, kernel: Handle) =
        |next| named(next(), found, || kernels::remembered(kernel));

    fn cuModuleUnload(module: Handle) = |next| unload(next);
    fn cuLibraryUnload(library: Handle) = |next| unload(next);
    fn cuGraphExecDestroy(graph: Handle) = |next| {
        catch_panic(|| graphs::forget(graph));
        next()
    };
}

unsafe fn named(status: Status, found: *const Handle, symbol: impl FnOnce() -> Option<Arc<[u8]>>) -> Status {
    if status == SUCCESS && !driver::tells_names() {
        // SAFETY: the driver has written it.
        catch_panic(|| symbol().map(|symbol| kernels::remember(unsafe { *found }, symbol)));
    }
    status
}

/// Before, as another thread may be given a freed handle at once; and after, as one may have looked it up meanwhile.
fn unload(call: impl FnOnce() -> Status) -> Status {
    handles::forget_keys();
    let status = call();
    handles::forget_keys();
    status
}
