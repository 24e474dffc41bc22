// RUN: nir-import %s | FileCheck %s
#version 450
layout(binding = 0) buffer Data { int x; };

// A switch stays a switch.
// CHECK-LABEL: impl {{"?}}plain
// CHECK:       switch
// CHECK-DAG:   case 1:
// CHECK-DAG:   case 2:
// CHECK-DAG:   default:
// CHECK-NOT:   {{loop|phi}}
void plain() {
    switch (x) {
    case 1: x = 5; break;
    case 2: if (x > 7) { x = 1; break; } else { break; }
    default: x = 9;
    }
}

// A break from the middle of a case needs neither a loop nor a flag.
// CHECK-LABEL: impl {{"?}}early
// CHECK-NOT:   loop
// CHECK:       case 1:
// CHECK:       if
// CHECK:       break switch
// CHECK:       @store_deref
// CHECK-NOT:   phi
void early() {
    switch (x) {
    case 1: if (x > 7) break; x = 5; break;
    default: x = 9;
    }
}

// Only a loop with a `continue` has a continue body.
// CHECK-LABEL: impl {{"?}}loops
// CHECK:       loop {
// CHECK-NOT:   continue
// CHECK:       loop {
// CHECK:       } continue {
void loops() {
    for (int i = 0; i < 4; i++) x += i;
    for (int i = 0; i < 4; i++) { if (x == i) continue; x += i; }
}

void main() { plain(); early(); loops(); }
