#version 450
// Atomics at scattered places in shared memory, and then in a buffer.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Result { uint result[]; };
layout(binding = 1) readonly buffer Data { float data[]; };
shared uint bins[256];
void main() {
    uint own = gl_LocalInvocationID.x, group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    bins[own] = 0;
    barrier();
    for (uint part = 0; part < 4; part++) atomicAdd(bins[uint(data[(group * 4 + part) * 256 + own] * 255.0)], 1);
    barrier();
    atomicAdd(result[own], bins[own]);
}
