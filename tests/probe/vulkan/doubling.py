"""Runs a compute shader through wgpu, which names no pipeline and waits on timeline semaphores."""

import array

import wgpu

SHADER = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(64) fn twice(@builtin(global_invocation_id) at: vec3<u32>) { data[at.x] *= 2u; }
"""

device = wgpu.gpu.request_adapter_sync().request_device_sync()
usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
data = device.create_buffer_with_data(data=array.array("I", [1] * 1024), usage=usage)
stage = {"module": device.create_shader_module(code=SHADER), "entry_point": "twice"}
pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
entries = [{"binding": 0, "resource": {"buffer": data}}]
group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
for _ in range(20):
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(16)
    work.end()
    device.queue.submit([encoder.finish()])
    total = sum(device.queue.read_buffer(data).cast("I"))
print(f"total: {total}")
