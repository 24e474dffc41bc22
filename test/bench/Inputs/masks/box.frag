#version 450
// Inside a rectangle, as a product of steps.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    vec2 inside = step(vec2(0.1), v.xy) * step(v.xy, vec2(0.9));
    color = tint * (inside.x * inside.y);
}
