#version 450
// A highlight only on the lit side.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    float diffuse = dot(v.xyz, tint.xyz);
    color = tint * max(diffuse, 0.0) + float(diffuse > 0.0) * pow(abs(v.w), 16.0);
}
