#version 450
// A square matrix times itself, in tiles that go through shared memory.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Result { float result[]; };
layout(binding = 1) readonly buffer Data { float data[]; };
shared float left[16][16], right[16][16];
void main() {
    uint side = gl_NumWorkGroups.x * 16, x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uvec2 at = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint tile = 0; tile < side; tile += 16) {
        left[y][x] = data[at.y * side + tile + x];
        right[y][x] = data[(tile + y) * side + at.x];
        barrier();
        for (uint k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier();
    }
    result[at.y * side + at.x] = sum;
}
