//! The canary's own process, in which the probe does the measuring.

use std::panic::catch_unwind;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_WRITE_ONLY, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use rustix::process::{Signal, getpid, kill_process};

use super::ChildMessage;
use crate::text::send_message;

/// Each step needs the last, so its time follows the device's clock, and it takes up one corner of a GPU.
const SOURCE: &str = "
kernel void canary(global uint *out) {
    uint value = get_global_id(0) + 1;
    for (int step = 0; step < 20000; step++) value = (value ^ value >> 7) * 2654435761u;
    out[get_global_id(0)] = value;
}";
const WORK_ITEMS: usize = 64;

/// Runs until standard input ends, which it does when the exporter goes.
pub fn main(interval: Duration) -> anyhow::Result<()> {
    std::thread::spawn(move || start_devices(interval).unwrap_or_else(|error| tell_failure(&error)));
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    // A hung driver would hang its exit handlers too.
    Ok(kill_process(getpid(), Signal::KILL)?)
}

fn tell(message: &ChildMessage) {
    let _ = send_message(std::io::stdout(), message);
}

fn tell_failure(error: &anyhow::Error) {
    tell(&ChildMessage::Failed(format!("{error:#}")));
}

/// Each on a thread of its own, so that one which hangs does not stop the others.
fn start_devices(interval: Duration) -> anyhow::Result<()> {
    let platforms = get_platforms().context("no OpenCL platform (see `accel-exporter doctor`)")?;
    let all = platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    // This leaves out FPGAs, which run only what was compiled for them.
    let devices: Vec<_> = all.map(Device::new).filter(|device| device.compiler_available().unwrap_or(false)).collect();
    ensure!(!devices.is_empty(), "no OpenCL device can compile a kernel (see `accel-exporter doctor`)");
    let names: Vec<_> = devices.iter().map(|device| device.name().unwrap_or_default()).collect();
    tell(&ChildMessage::Devices(names.clone()));
    for (index, (device, name)) in devices.into_iter().zip(names).enumerate() {
        std::thread::spawn(move || {
            // opencl3 panics when a broken driver refuses to release something.
            let ran = catch_unwind(|| run(index, device, interval)).unwrap_or(Err(anyhow!("the driver failed")));
            ran.context(name).unwrap_or_else(|error| tell_failure(&error))
        });
    }
    Ok(())
}

#[allow(unsafe_code)]
fn run(index: usize, device: Device, interval: Duration) -> anyhow::Result<()> {
    let context = Context::from_device(&device)?;
    #[allow(deprecated)] // Its successor needs OpenCL 2.0.
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "").map_err(|log| anyhow!(log))?;
    let kernel = Kernel::create(&program, "canary")?;
    // SAFETY: no host pointer is given.
    let out = unsafe { Buffer::<u32>::create(&context, CL_MEM_WRITE_ONLY, WORK_ITEMS, null_mut()) }?;
    // SAFETY: the kernel's one argument is a buffer.
    unsafe { kernel.set_arg(0, &out.get()) }?;
    loop {
        let start = Instant::now();
        // SAFETY: the buffer has an element for each work item.
        unsafe { queue.enqueue_nd_range_kernel(kernel.get(), 1, null(), &WORK_ITEMS, null(), &[]) }?.wait()?;
        tell(&ChildMessage::Ran { device: index, took: start.elapsed() });
        std::thread::sleep(interval.saturating_sub(start.elapsed()));
    }
}
