#version 450
// A mask that is tested again.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    float keep = step(0.5, tint.a);
    if (keep == 0.0) discard;
    color = tint * v;
}
