// RUN: nir-import %s | FileCheck %s
#version 450
struct Big { float cells[4096]; };
layout(binding = 0) buffer Data { Big a; Big b; mat4 m; vec4 v; int i; };

void main() {
    // A whole array is one copy.
    // CHECK:      impl main
    // CHECK-NOT:  @load_deref
    // CHECK:      @copy_deref
    a = b;

    // A dynamic lane is a deref of the vector.
    // CHECK:      [[V:%[0-9]+]] = deref_struct &{{%[0-9]+}}->v
    // CHECK-NEXT: deref_array &(*[[V]])[%
    v[i] = 1.0;

    // A product is column arithmetic, unless it is precise.
    // CHECK:      fmul {{%[0-9]+}}, [[X:%[0-9]+]].xxxx
    // CHECK-NEXT: fmul {{%[0-9]+}}, [[X]].yyyy
    // CHECK-NEXT: fadd
    // CHECK:      fmat4x4_vec!
    v = m * v;
    precise vec4 kept = m * vec4(i);
    b.cells[0] = kept.x;
}
