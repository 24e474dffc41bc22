// RUN: nir-import %s -o %t.nir
// RUN: nir-opt -pass flip-matrices %t.nir -o %t.flipped
// RUN: FileCheck %s < %t.flipped
// RUN: nir-lower -target vec4 %t.nir | nir-codegen -target vec4 -o %t.vec4
// RUN: FileCheck %s --check-prefix=VEC4 < %t.vec4
// RUN: nir-run -random 1 %t.nir > %t.before
// RUN: nir-run -random 1 %t.flipped | diff - %t.before
// RUN: nir-run -random 1 %t.vec4 | diff - %t.before
#version 120

void main() {
    // CHECK:         decl_var uniform {{.*}} mat4 gl_ModelViewProjectionMatrixTranspose
    // CHECK:         deref_var &gl_ModelViewProjectionMatrixTranspose
    // CHECK-COUNT-4: fdot4
    // CHECK-NOT:     {{fmul|fadd|fdot}}
    // VEC4:          .code
    // VEC4-COUNT-4:  fdot4
    // VEC4-NOT:      {{fmul|ffma|fdot|mov}}
    gl_Position = gl_ModelViewProjectionMatrix * gl_Vertex;
}
