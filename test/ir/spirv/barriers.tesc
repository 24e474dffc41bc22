// RUN: nir-import %s -o %t.nir && FileCheck %s < %t.nir
// RUN: nir-codegen %t.nir -target spirv | spirv-dis - | FileCheck %s --check-prefix=OUT
#version 450
layout(vertices = 3) out;

// The barrier names no memory, but orders outputs. It leaves as it came.
// CHECK: @barrier {{.*}}mem_semantics=ACQ|REL, mem_modes=shader_out
// OUT:   OpControlBarrier %uint_2 %uint_4 %uint_0
void main() { barrier(); }
