//! Building programs.

use super::define::hooks;
use crate::core::host::compile;
use crate::opencl::arguments::{Handle, Opaque};

hooks! {
    fn clBuildProgram(
        program: Handle, count: u32, devices: Opaque, options: Opaque, notify: Opaque, data: Opaque,
    ) -> i32 = |_call, next| compile(|| next(program, count, devices, options, notify, data));

    fn clCompileProgram(
        program: Handle, count: u32, devices: Opaque, options: Opaque, header_count: u32, headers: Opaque,
        header_names: Opaque, notify: Opaque, data: Opaque,
    ) -> i32 = |_call, next| {
        compile(|| next(program, count, devices, options, header_count, headers, header_names, notify, data))
    };

    fn clLinkProgram(
        context: Handle, count: u32, devices: Opaque, options: Opaque, input_count: u32, inputs: Opaque,
        notify: Opaque, data: Opaque, error: Opaque,
    ) -> Handle = |_call, next| compile(|| next(context, count, devices, options, input_count, inputs, notify, data, error));

    fn clCreateProgramWithBinary(
        context: Handle, count: u32, devices: Opaque, lengths: Opaque, binaries: Opaque, statuses: Opaque, error: Opaque,
    ) -> Handle = |_call, next| compile(|| next(context, count, devices, lengths, binaries, statuses, error));
}
