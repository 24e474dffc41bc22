// RUN: nirc %s -o %t.spv && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s
#version 450
layout(binding = 0) buffer Data { mat4 a, b, c; vec4 v; };

void main() {
    // Columns come together again: in loads, in the product and in the store.
    // CHECK:      [[A:%[0-9]+]] = OpLoad %mat4v4float
    // CHECK:      [[B:%[0-9]+]] = OpLoad %mat4v4float
    // CHECK-NEXT: [[PRODUCT:%[0-9]+]] = OpMatrixTimesMatrix %mat4v4float [[A]] [[B]]
    // CHECK-NEXT: [[NAMED:%[0-9]+]] = OpCopyObject %mat4v4float [[PRODUCT]]
    // CHECK-NEXT: [[C:%[0-9]+]] = OpAccessChain
    // CHECK-NEXT: OpStore [[C]] [[NAMED]]
    c = a * b;

    // Not across a write, which the later columns see.
    // CHECK-NOT:  OpLoad %mat4v4float
    // CHECK:      OpCompositeConstruct %mat4v4float
    // CHECK-NEXT: OpMatrixTimesVector
    v = mat4(a[0], (b[0] = vec4(1), a[1]), a[2], a[3]) * v;
}
