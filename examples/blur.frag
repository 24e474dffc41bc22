#version 450
// One direction of a separable blur, with a tent-shaped kernel.

#ifndef TAPS
#define TAPS 5
#endif

layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Pass { vec2 texel_step; };

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    const int radius = TAPS / 2;
    vec4 sum = vec4(0.0);
    float total = 0.0;
    for (int i = -radius; i <= radius; i++) {
        float weight = float(radius + 1 - abs(i));
        sum += weight * texture(image, uv + float(i) * texel_step);
        total += weight;
    }
    colour = sum / total;
}
