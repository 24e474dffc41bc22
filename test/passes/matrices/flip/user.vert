// RUN: nir-import %s -o %t.nir
// RUN: nir-opt -pass flip-matrices %t.nir | FileCheck %s --check-prefix=FREE
// RUN: nir-lower -option flip_user_matrices %t.nir -o %t.flipped
// RUN: FileCheck %s --check-prefix=ASKED < %t.flipped
// RUN: nir-run -random 1 %t.nir > %t.before
// RUN: nir-run -random 1 %t.flipped | diff - %t.before
#version 450

// FREE-NOT: transposed
// ASKED:    transposed: u.bones, u.wide
// ASKED:    mat4x3x16a0BRM rows offset=0
// ASKED:    mat4x16a0B[2 stride=64] bones offset=48
// ASKED:    mat3x2x16a0B wide offset=176
// ASKED:    vec4 later offset=224
layout(binding = 0) uniform U {
    layout(row_major) mat4x3 rows;
    mat4 bones[2];
    mat2x3 wide;
    vec4 later;
} u;

layout(location = 0) in vec4 v;
layout(location = 1) in int bone;
layout(location = 0) out vec3 a;
layout(location = 1) out vec3 b;

void main() {
    // FREE-COUNT-3:  fdot4
    // FREE-NOT:      fdot
    // ASKED-COUNT-7: fdot4
    // ASKED-COUNT-3: fdot2
    // ASKED-NOT:     fmul
    a = u.rows * v;
    gl_Position = u.bones[bone] * v;
    b = u.wide * u.later.xy;
}
