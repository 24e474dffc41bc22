// RUN: nirc -O %s -o %t.spv && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s
#version 450
layout(binding = 0) uniform Camera { mat4 view; mat4 model; };
invariant gl_Position;

// One column of a product of matrices is still that instruction, as in a shader that uses all four.
// CHECK-NOT: OpMatrixTimesVector
// CHECK:     OpMatrixTimesMatrix
void main() { gl_Position = (view * model)[3]; }
