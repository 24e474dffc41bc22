// RUN: nirc -O -verify %s -o %t.spv
// RUN: spirv-val %t.spv
// RUN: spirv-dis %t.spv | FileCheck %s
#version 450

// The driver's own inverse is used for the position, once, as in a shader that we never saw.
// CHECK:     [[V:%[0-9]+]] = OpLoad %mat4v4float
// CHECK:     MatrixInverse [[V]]
// CHECK-NOT: MatrixInverse
// CHECK:     Determinant [[V]]
// CHECK-NOT: MatrixInverse
layout(binding = 0) uniform Camera { mat4 V, M; };
layout(location = 0) in vec4 v;
layout(location = 0) out vec4 other;
invariant gl_Position;

void main() {
    gl_Position = inverse(V) * v * determinant(V);
    other = inverse(M) * v;
}
