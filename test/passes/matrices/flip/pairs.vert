// RUN: nir-import %s -o %t.nir
// RUN: nir-opt -pass flip-matrices %t.nir -o %t.flipped
// RUN: FileCheck %s < %t.flipped
// RUN: nir-run -random 1 %t.nir > %t.before
// RUN: nir-run -random 1 %t.flipped | diff - %t.before
#version 120

attribute float unit;
varying vec4 results[9];
varying vec3 normal;

// CHECK: impl main
void main() {
    // This partner is declared first, and is not declared again.
    results[8] = gl_ModelViewMatrixTranspose[1];

    // CHECK:         &gl_ModelViewMatrixTranspose[3]
    // CHECK:         &gl_ProjectionMatrixTranspose[3]
    // CHECK:         &gl_ModelViewProjectionMatrixTranspose[3]
    // CHECK:         &gl_TextureMatrixTranspose[2][3]
    results[0] = gl_ModelViewMatrix * gl_Vertex;
    results[1] = gl_ProjectionMatrix * gl_Vertex;
    results[2] = ftransform();
    results[3] = gl_TextureMatrix[2] * gl_Vertex;

    // CHECK:         &gl_ModelViewMatrixInverseTranspose[3]
    // CHECK:         &gl_ProjectionMatrixInverseTranspose[3]
    // CHECK:         &gl_ModelViewProjectionMatrixInverseTranspose[3]
    // CHECK:         &gl_TextureMatrixInverseTranspose[%{{[0-9]+}}][3]
    results[4] = gl_ModelViewMatrixInverse * gl_Vertex;
    results[5] = gl_ProjectionMatrixInverse * gl_Vertex;
    results[6] = gl_ModelViewProjectionMatrixInverse * gl_Vertex;
    results[7] = gl_TextureMatrixInverse[int(unit * 8.0)] * gl_Vertex;

    // It has no partner.
    // CHECK:         &gl_NormalMatrix[2]
    // CHECK-COUNT-3: fmul
    normal = gl_NormalMatrix * gl_Normal;

    // This one is declared last.
    gl_Position = gl_ProjectionMatrixTranspose[0];
}
