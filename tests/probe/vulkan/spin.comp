#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint VARIANT = 0;
layout(push_constant) uniform Length { uint turns; };
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    uint x = data[gl_GlobalInvocationID.x];
    for (uint turn = 0; turn < turns; turn++) x = (x ^ x >> 7) * 1664525u + VARIANT + 1u;
    data[gl_GlobalInvocationID.x] = x;
}
