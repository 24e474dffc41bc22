#version 450
// The pull of 128 bodies on each particle: uniform loads in a uniform loop.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Result { vec4 result[]; };
layout(binding = 1) readonly buffer Data { vec4 data[]; };
void main() {
    uint own = gl_WorkGroupID.y * gl_NumWorkGroups.x * 64 + gl_GlobalInvocationID.x;
    vec3 place = data[own].xyz, pull = vec3(0.0);
    for (uint other = 0; other < 128; other++) {
        vec3 way = data[other].xyz - place;
        float nearness = inversesqrt(dot(way, way) + 0.01);
        pull += way * (data[other].w * nearness * nearness * nearness);
    }
    result[own] = vec4(pull, 0.0);
}
