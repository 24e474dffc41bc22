// RUN: nirc -O %s -o %t.spv && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s
#version 450
layout(binding = 0) buffer Data { int count; float total; float values[]; };

// An indexed load stays out of the continue construct, where spirv-cross mistranslates it.
// CHECK:      OpLoopMerge {{%[0-9]+}} [[NEXT:%[0-9]+]]
// CHECK:      OpLoad %float
// CHECK:      [[NEXT]] = OpLabel
// CHECK-NEXT: OpBranch
void main() {
    float sum = 0.0;
    for (int i = 0; i < count; i++) sum += values[i];
    total = sum;
}
