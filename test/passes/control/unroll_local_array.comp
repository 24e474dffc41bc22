// RUN: nir-import %s | nir-opt -pass lower-vars-to-ssa,dce,loop-unroll,constant-folding,lower-vars-to-ssa,dce | FileCheck %s
// Unrolling makes the indices constant, and the array becomes values. The second loop must stay.

// CHECK:     impl main
// CHECK-NOT: deref_var &ring
// CHECK:     loop [DontUnroll] {
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(std430, binding = 0) buffer Data { uvec4 words; };

void main() {
    uvec4 v = words;
    uint ring[4] = uint[](v.x, v.y, v.z, v.w);
    for (int k = 0; k < 12; k++)
        ring[k & 3] = ring[k & 3] * 5u + ring[(k + 1) & 3];
    uint sum = ring[0];
    [[dont_unroll]] for (int k = 0; k < 2; k++)
        sum *= sum;
    words.x = sum;
}
