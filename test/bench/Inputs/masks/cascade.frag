#version 450
// A count of the thresholds passed.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    float level = dot(step(vec4(1.0, 4.0, 16.0, 64.0), v.zzzz), vec4(1.0));
    color = tint * exp2(-level);
}
