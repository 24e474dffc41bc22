#version 450
// Four depth tests, averaged.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    vec4 visible = vec4(lessThan(tint.wwww, v));
    color = tint * (1.0 - 0.25 * (visible.x + visible.y + visible.z + visible.w));
}
