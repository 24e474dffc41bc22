#version 450
// A 5 by 5 blur of a texture, with each tap filtered from four texels.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Result { vec4 result[]; };
layout(binding = 2) uniform sampler2D picture;
void main() {
    uvec2 size = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
    vec2 centre = (vec2(gl_GlobalInvocationID.xy) + 0.5) / vec2(size);
    vec4 sum = vec4(0.0);
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++)
            sum += textureLod(picture, centre + vec2(x, y) * 1.5 / vec2(size), 0.0) / float(1 + x * x + y * y);
    result[gl_GlobalInvocationID.y * size.x + gl_GlobalInvocationID.x] = sum;
}
