// RUN: nirc -O -exact %s -o %t.spv && spirv-dis %t.spv | FileCheck %s
// RUN: nir-import -exact %s | nir-codegen -target spirv | spirv-dis - | FileCheck %s
#version 450
layout(binding = 0) buffer Data { mat2 m; vec2 v; vec4 a, b, c; vec3 w; };

// With -exact a product stays one, and a sum that looks like a product stays a sum.
// CHECK:     OpMatrixTimesVector %v2float
// CHECK-NOT: OpMatrixTimesVector
// CHECK:     OpFAdd %v4float
void main() {
    v = m * (v * 3.0);
    vec3 weights = w;
    a = a * weights.x + b * weights.y + c * weights.z;
}
