#version 450
// A divergent loop: each point leaves when it escapes.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Result { float result[]; };
void main() {
    uvec2 size = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
    vec2 c = vec2(gl_GlobalInvocationID.xy) / vec2(size) * 2.5 - vec2(2.0, 1.25), z = vec2(0.0);
    int rounds = 0;
    while (rounds < 256 && dot(z, z) < 4.0) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        rounds++;
    }
    result[gl_GlobalInvocationID.y * size.x + gl_GlobalInvocationID.x] = float(rounds);
}
