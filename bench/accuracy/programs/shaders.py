"""Two compute shaders through wgpu, which runs them on Vulkan."""

import wgpu

import frames

SHADER = """
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
fn spin(at: u32, turns: i32) {
    var x = data[at];
    for (var turn = 0; turn < turns; turn++) { x = x * 0.999 + 0.5; }
    data[at] = x;
}
@compute @workgroup_size(64) fn convert(@builtin(global_invocation_id) at: vec3<u32>) { spin(at.x, 50); }
@compute @workgroup_size(64) fn relax(@builtin(global_invocation_id) at: vec3<u32>) { spin(at.x, 400); }
"""
GROUPS, MOST_GROWTH = 512, 4

device = wgpu.gpu.request_adapter_sync().request_device_sync()
usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
data = device.create_buffer(size=4 * 64 * GROUPS * MOST_GROWTH, usage=usage)
module, steps = device.create_shader_module(code=SHADER), []
for name in ("convert", "relax"):
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": name})
    entries = [{"binding": 0, "resource": {"buffer": data}}]
    steps.append((pipeline, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)))


def frame(size: float) -> None:
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    for pipeline, group in steps:
        work.set_pipeline(pipeline)
        work.set_bind_group(0, group)
        work.dispatch_workgroups(int(GROUPS * size))
    work.end()
    device.queue.submit([encoder.finish()])
    device.queue.read_buffer(data, size=1024)


frames.run(frame)
