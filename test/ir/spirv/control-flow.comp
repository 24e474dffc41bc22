// RUN: nir-import %s | FileCheck %s
#version 450
layout(binding = 0) buffer Data { int x; };

// Breaks at the end of their case need neither a loop nor a flag.
// CHECK-LABEL: impl {{"?}}plain
// CHECK-NOT:   loop
// CHECK:       if
// CHECK:       } else {
// CHECK:       if
// CHECK-NOT:   {{loop|phi}}
void plain() {
    switch (x) {
    case 1: x = 5; break;
    case 2: if (x > 7) { x = 1; break; } else { break; }
    default: x = 9;
    }
}

// A break from the middle of a case leaves a loop of one trip.
// CHECK-LABEL: impl {{"?}}early
// CHECK:       loop {
// CHECK:       break
// CHECK:       @store_deref
// CHECK:       break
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
