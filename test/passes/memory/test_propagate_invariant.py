"""In each shader, every `sin` can change the invariant output, and no `cos` can."""

import pytest

from nirkit.ir.core.instructions import Alu
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.toolchain import compile_glsl

PRELUDE = """#version 450
layout(location = 0) in vec4 a;
layout(location = 0) invariant out float fixed_;
layout(location = 1) out float loose;
"""
CASES = {
    "variables": "void main() { float t = sin(a.x), u = t; fixed_ = u; loose = cos(u); }",
    "members": """struct S { float m, k; };
        void main() { S s = S(sin(a.x), cos(a.y)); S t = s; fixed_ = t.m; loose = t.k; }""",
    "elements": """void main() {
        float t[2]; t[0] = sin(a.x); t[1] = cos(a.y); fixed_ = t[0]; loose = t[1]; }""",
    "indices": """void main() {
        float t[2]; t[0] = sin(a.x); t[int(sin(a.y))] = 1.0;
        fixed_ = t[int(sin(a.z))]; loose = t[int(cos(a.w))]; }""",
    "block member": """invariant gl_Position;
        void main() { gl_Position = sin(a); gl_PointSize = cos(a.x); }""",
    "read back": "void main() { loose = sin(a.x); fixed_ = loose; gl_PointSize = cos(a.y); }",
    "calls": """void f(float x, float y, out float m, out float k) { m = sin(x); k = cos(y); }
        float g(float x) { float m; f(x, cos(x), m, loose); return sin(m); }
        void main() { fixed_ = g(sin(a.x)); }""",
    "shared callee": """float f(float x) { return sin(x); }
        void main() { fixed_ = f(a.x); if (cos(a.y) > 0.0) loose = cos(f(cos(a.z))); }""",
    "guarded call": """void f() { fixed_ = 1.0; } void g() { f(); } void h() { loose = 1.0; }
        void main() { if (sin(a.x) > 0.0) g(); if (cos(a.y) > 0.0) h(); }""",
    "global": """float t; void f() { t = sin(a.x); loose = cos(a.y); }
        void main() { f(); fixed_ = t; }""",
    "guards": """void main() {
        if (sin(a.x) > 0.0) { if (sin(a.y) > 0.0) fixed_ = 1.0; if (cos(a.z) > 0.0) loose = 1.0; }
        }""",
    "phi": "void main() { fixed_ = float(sin(a.x) > 0.0 && sin(a.y) > 0.0); loose = cos(a.z); }",
    "returns": """void main() {
        if (sin(a.x) > 0.0) return; fixed_ = 1.0; if (cos(a.y) > 0.0) return; loose = 1.0; }""",
    "loops": """void main() {
        float t = 0.0;
        for (float i = 0.0; i < sin(a.x); i += sin(a.y)) {
            if (sin(i) > 0.0) continue;
            t += 1.0; fixed_ = t; loose = cos(t);
            if (sin(t) > 0.0) break;
            if (sin(t) < 0.0) return;
        }
        while (cos(loose) > 0.0) loose += 1.0; }""",
    "texture": """layout(binding = 0) uniform sampler2D height;
        void main() { fixed_ = textureLod(height, sin(a.xy), sin(a.z)).x; loose = cos(a.w); }""",
    "matrix": """void main() {
        mat2 m = mat2(sin(a)); fixed_ = (m * m * sin(a.xy)).x; loose = cos(m[0].x); }""",
    "buffers": """layout(binding = 0) buffer A { float m; };
        layout(binding = 1) buffer B { float k; };
        void main() { m = sin(a.x); fixed_ = k; loose = cos(a.y); }""",
}


def imported(source):
    return import_spirv(compile_glsl(source, "vert"))


def exactness(shader, opcode):
    instructions = [instr for function in shader.functions for instr in function.instructions()]
    return {each.exact for each in instructions if isinstance(each, Alu) and each.op.name == opcode}


@pytest.mark.parametrize("case", CASES)
def test_marks_what_is_needed_and_no_more(case):
    shader = imported(PRELUDE + CASES[case])
    assert run_pass(shader, "propagate-invariant", Context())
    assert exactness(shader, "fsin") == {True}
    assert exactness(shader, "fcos") == {False}
    assert not run_pass(shader, "propagate-invariant", Context())


def test_nothing_is_marked_without_an_invariant():
    shader = imported(PRELUDE.replace("invariant ", "") + CASES["variables"])
    assert not run_pass(shader, "propagate-invariant", Context())
