// RUN: glslangValidator -V -gVS %s -o %t.spv
// RUN: nirc -O %t.spv -o %t.out.spv 2>&1 | FileCheck %s --check-prefix=SAID
// RUN: spirv-val %t.out.spv && spirv-dis %t.out.spv | grep '^ *\(%.*= \)\?Op' | FileCheck %s
#version 450
layout(location = 0) in float x;
layout(location = 0) out float y;

void main() {
    y = sin(x);
}

// SAID: warning: only the sources and lines of the module's debug information are kept
// CHECK:      [[FILE:%[0-9]+]] = OpString "{{.*}}debug-info.frag"
// CHECK:      OpLine [[FILE]] 9
// CHECK:      Sin
