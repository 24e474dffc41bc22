#version 450
// A piecewise curve, chosen by mix and step.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    vec3 curve = 1.055 * pow(abs(v.rgb), vec3(1.0 / 2.4)) - 0.055;
    color = vec4(mix(v.rgb * 12.92, curve, step(0.0031308, v.rgb)), 1.0);
}
