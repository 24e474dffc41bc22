#version 450
// A sum in shared memory, with a barrier at each level of the tree.
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Result { float result[]; };
layout(binding = 1) readonly buffer Data { float data[]; };
shared float partial[256];
void main() {
    uint own = gl_LocalInvocationID.x, group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    partial[own] = data[group * 256 + own];
    for (uint reach = 128; reach > 0; reach >>= 1) {
        barrier();
        if (own < reach) partial[own] += partial[own + reach];
    }
    if (own == 0) result[group] = partial[0];
}
