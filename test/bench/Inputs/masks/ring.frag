#version 450
// A band between two radii, and its complement.
layout(location = 0) in vec4 v;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    float radius = length(v.xy);
    float band = float(radius > 0.4) * float(radius < 0.5);
    color = vec4(tint.rgb * band, 1.0 - band);
}
