// RUN: nir-import %s | nir-opt -pass lower-switch,inline,lower-vars-to-ssa,remove-phis,dce,if,dead-cf | FileCheck %s
// Neither a lowered switch nor a function's early returns leave a loop behind.

// CHECK:     impl main
// CHECK-NOT: {{loop|switch|call|return|break}}
// CHECK:     @store_deref
// CHECK-NOT: {{loop|impl}}
#version 450
layout(std430, binding = 0) buffer Data { uint word; };

uint classify(uint x) {
    switch (x & 3u) {
    case 0u:
        if (x > 100u)
            break;
        x += 7u;
    case 1u:
        return x * 3u;
    }
    return x;
}

void main() {
    word = classify(word);
}
