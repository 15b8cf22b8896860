//! Kernels and graphs.

use std::ffi::c_int;

use super::define::hooks;
use crate::cuda::command::{Action, submit};
use crate::cuda::driver::{Handle, Status};
use crate::cuda::handles::Stream;

/// The start of `CUlaunchConfig`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Config {
    extent: [u32; 6],
    shared_bytes: u32,
    stream: Handle,
}

/// `CUDA_LAUNCH_PARAMS`.
#[repr(C)]
struct OnOneDevice {
    function: Handle,
    config: Config,
    parameters: usize,
}

/// The grid's blocks times a block's threads.
#[inline(always)]
fn threads(extent: [u32; 6]) -> u64 {
    extent.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// The oldest calls do not tell the size of a block.
fn blocks(width: c_int, height: c_int) -> u64 {
    u64::from(width.unsigned_abs()) * u64::from(height.unsigned_abs())
}

hooks! {
    fn cuLaunchKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Handle,
        parameters: usize, extra: usize,
    ) = |next, on| submit(on(stream), Action::Kernel(function), move || threads([gx, gy, gz, bx, by, bz]), next);
    fn cuLaunchCooperativeKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Handle,
        parameters: usize,
    ) = |next, on| submit(on(stream), Action::Kernel(function), move || threads([gx, gy, gz, bx, by, bz]), next);
    fn cuLaunchKernelEx(config: *const Config, function: Handle, parameters: usize, extra: usize) =
        |next, on| match config.as_ref() {
            Some(config) => submit(on(config.stream), Action::Kernel(function), move || threads(config.extent), next),
            None => next(),
        };
    fn cuLaunchCooperativeKernelMultiDevice(list: *const OnOneDevice, count: u32, flags: u32) = |next| {
        let is_plausible = !list.is_null() && count as usize <= crate::core::devices::MAX_DEVICES;
        on_each(if is_plausible { std::slice::from_raw_parts(list, count as usize) } else { &[] }, &next)
    };
    fn cuLaunch(function: Handle) = |next, on| submit(on(0), Action::Kernel(function), || 1, next);
    fn cuLaunchGrid(function: Handle, width: c_int, height: c_int) =
        |next, on| submit(on(0), Action::Kernel(function), move || blocks(width, height), next);
    fn cuLaunchGridAsync(function: Handle, width: c_int, height: c_int, stream: Handle) =
        |next, on| submit(on(stream), Action::Kernel(function), move || blocks(width, height), next);
    fn cuGraphLaunch(graph: Handle, stream: Handle) = |next, on| submit(on(stream), Action::Graph(graph), || 1, next);
}

/// One call that is a launch on each of several devices.
unsafe fn on_each(launches: &[OnOneDevice], call: &dyn Fn() -> Status) -> Status {
    let Some((OnOneDevice { function, config, .. }, rest)) = launches.split_first() else { return call() };
    // SAFETY: the handles are the program's.
    unsafe {
        submit(Stream(config.stream), Action::Kernel(*function), || threads(config.extent), || on_each(rest, call))
    }
}
