// RUN: nirc -g -O %s -o %t.spv && spirv-val %t.spv && spirv-dis %t.spv | FileCheck %s
// RUN: nirc -g -O %s -o %t.again.spv && cmp %t.spv %t.again.spv
// RUN: nir-import -g %s | grep '^ *debug_declare'
#version 450
layout(location = 0) in float x;
layout(location = 0) out float y;

void main() {
    float height = sin(x);
    y = height * height;
}

// The file is the user's, and its text starts at its first line.
// CHECK: OpString "{{.*}}debug-flag.frag"
// CHECK: OpString "// {{RUN}}
// CHECK: %{{[0-9]+}} = OpExtInst %void %{{[0-9]+}} DebugLine %{{[0-9]+}} %uint_9
// CHECK: %{{[0-9]+}} = OpExtInst %void %{{[0-9]+}} DebugValue
