// RUN: glslangValidator -V -gVS %s -o %t.spv
// RUN: nirc -O %t.spv -o %t.out.spv 2>&1 | FileCheck %s --check-prefix=SAID --allow-empty
// RUN: spirv-val %t.out.spv && spirv-dis %t.out.spv | grep '^ *%.*= Op' | FileCheck %s
#version 450
layout(location = 0) in float x;
layout(location = 0) out float y;

float wave(float phase) {
    float height = sin(phase);
    return height * height;
}

void main() {
    y = wave(x);
}

// SAID-NOT: warning
// CHECK:      [[NAME:%[0-9]+]] = OpString "height"
// CHECK:      [[HEIGHT:%[0-9]+]] = OpExtInst {{.*}} DebugLocalVariable [[NAME]]
// CHECK:      [[CALL:%[0-9]+]] = OpExtInst {{.*}} DebugInlinedAt %uint_14
// CHECK:      DebugScope {{%[0-9]+}} [[CALL]]
// CHECK:      DebugLine {{%[0-9]+}} %uint_9
// CHECK-NEXT: [[SIN:%[0-9]+]] = OpExtInst %float {{.*}} Sin
// CHECK-NEXT: DebugValue [[HEIGHT]] [[SIN]]
