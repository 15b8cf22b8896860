#version 450
layout(location = 0) out vec4 shade;

void main() {
    vec2 corner = vec2(gl_VertexIndex % 3 == 1, gl_VertexIndex % 3 == 2) - vec2(gl_VertexIndex / 3);
    gl_Position = vec4(corner, 0, 1);
    shade = vec4(abs(corner), 0.5, 1);
}
