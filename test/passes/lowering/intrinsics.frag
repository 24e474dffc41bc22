// Each pass takes its own operations, and with an option only those that the option names.
// RUN: nir-import -target-env vulkan1.1 %s -o %t
// RUN: nir-opt -check-each -pass lower-system-values,lower-subgroups=size=32,lower-tex %t | FileCheck %s
// RUN: nir-lower -option lower_vote,lower_txd %t | FileCheck %s --check-prefix=SOME
#version 450
#extension GL_KHR_shader_subgroup_vote : require
layout(binding = 0) uniform sampler2D s;
layout(location = 0) in vec3 p;
layout(location = 0) out vec4 o;

void main() {
    // CHECK:     = fdiv
    // CHECK-NOT: (projector)
    // SOME:      (projector)
    o = textureProj(s, p);

    // CHECK: = @load_subgroup_invocation
    // SOME:  = deref_var &gl_SubgroupInvocationID
    o.x = float(gl_SubgroupInvocationID);

    // CHECK: 32 {{.*}} = @ballot
    // CHECK: = find_lsb
    // SOME:  = @elect
    // SOME:  32x4 {{.*}} = @ballot
    o.y = float(subgroupElect());
    o.z = float(subgroupAny(o.x > 40.0));
}
