#version 450
// Lines in two directions, joined by max.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    vec2 cell = fract(v.xy * 8.0);
    float line = max(step(cell.x, 0.05), step(cell.y, 0.05));
    color = mix(tint, vec4(1.0), line);
}
