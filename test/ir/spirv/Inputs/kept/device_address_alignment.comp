// Buffer references with different alignments, a linked list, unused loads and two references that may alias.
// Every access keeps the alignment it had (the vec4 of the struct stays 16), unused loads go, and the load after the aliasing store stays.
#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Node { Node next; float weight; vec3 pos; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Loose { vec4 v; };
struct Pair { float a; vec3 b; vec4 c; };
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Tight { vec4 v; Pair p; };
layout(push_constant) uniform P { Node head; uint64_t a, b; };
void main() {
    float unused = Loose(a + 64ul).v.x + Loose(a + 128ul).v.y;
    vec3 sum = vec3(0);
    for (Node n = head; uint64_t(n) != 0ul; n = n.next) sum += n.pos * n.weight;
    Tight(a).v = vec4(sum, 1);
    Loose(b).v = vec4(2);
    Pair p = Tight(a).p;
    Loose(b + 20ul).v = Tight(a).v + vec4(p.b, p.a) + p.c.y;
    Tight(a + 256ul).v.y = 3.0; Tight(a + 256ul).v.z = 4.0;
}
