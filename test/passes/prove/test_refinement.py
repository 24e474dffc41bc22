"""Proofs of whole shaders: each pair that must be proved has near misses that must not be."""

import random

import pytest

from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.exec.compare import Reference
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from nirkit.passes.prove.refinement import prove_refinement
from support.faults import KINDS, faulty_pair, lost_exact_bit
from support.snippets import shader_text
from support.toolchain import compile_glsl

FRAGMENT = """#version 450
layout(location = 0) in vec4 v; layout(location = 1) flat in ivec2 k;
layout(location = 0) out float r; layout(location = 1) out uint n;
layout(binding = 0) uniform sampler2D t; layout(binding = 1) uniform U { float w[8]; };
layout(constant_id = 0) const int S = 2;
void main() { float a = v.x, b = v.y, c = v.z, unset; uint x = k.x, y = k.y; BODY; }"""
COMPUTE = """#version 450
layout(local_size_x = 4) in; shared int s[4];
layout(binding = 0) buffer P { int p[]; }; layout(binding = 1) buffer Q { int q[]; };
void main() { uint i = gl_LocalInvocationIndex, j = gl_WorkGroupID.x; BODY; }"""

CLIPPING = """#version 450
out float gl_ClipDistance[1]; void main() { gl_ClipDistance[0] = 1; }"""
FEEDBACK = """#version 450
layout(location = 0, xfb_buffer = 0, xfb_stride = 64) out O { layout(xfb_offset = 0) vec4 o; };
void main() { o = vec4(1); }"""
UNCAPTURED = """#version 450
layout(location = 0, xfb_stride = 32, xfb_offset = 0) out vec4 o; layout(location = 1) out vec4 e;
void main() { o = vec4(1); }"""
MEMBERS = """#version 450
layout(location = 0) in B { vec4 v; vec4 e; }; layout(location = 0) out vec4 o;
void main() { o = v; }"""
REFERENCES = """#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer R { int u; }; layout(push_constant) uniform K { R p, q; };
void main() { R a = p, b = q; a.u = 1; b.u += 2; }"""


def shader(body, template=FRAGMENT):
    stage = "frag" if template is FRAGMENT else "comp"
    return import_spirv(compile_glsl(template.replace("BODY", body), stage))


def check(template, before, after, near_misses):
    original = shader(before, template)
    assert prove_refinement(original, shader(after, template)).obstacle == ""
    for body in near_misses:
        assert prove_refinement(original, shader(body, template)).obstacle, body


SUM = "float s = 0; for (int i = 0; i < k.x; i++) s += a * w[i]; r = s"
FRAGMENTS = {
    "polynomials": ["r = a * (b - c)", "r = a * b - c * a", "r = a * b + a * c"],
    "constants": ["r = a * 0.1 * 3.0", "r = a * 0.3", "r = a * 0.30001"],
    "constants that cancel": ["r = (a + 1e8) * 0.5 - 5e7", "r = a * 0.5", "r = a * 0.5 + 2"],
    "inexact constants that cancel": [*["r = (a + 1e8) * 0.1 - 1e7"] * 2, "r = a * 0.1 + 2"],
    "one arm that rounds": [
        "r = x > 0 ? a * b * a : c",
        "r = x == 0 ? c : b * (a * a)",
        "r = x > 0 ? a * b * a : (c + 1e8) - 1e8",
    ],
    "the sign of a zero": [
        "n = x; r = a * b * c",
        "n = floatBitsToUint(-(-uintBitsToFloat(x))); r = a * (b * c)",
        "c = uintBitsToFloat(x); n = floatBitsToUint(c < 0 ? -abs(c) : abs(c)); r = a * b * v.z",
    ],
    "reversed bounds": [
        "r = min(max(a, b), c) + smoothstep(1, 0, a); n = min(max(x, y), 9)",
        "r = smoothstep(1, 0, a) + min(max(a, b), c); n = min(9, max(x, y))",
        "r = clamp(a, b, c) + smoothstep(1, 0, a); n = min(max(x, y), 9)",
        "r = min(max(a, b), c) + smoothstep(1, 0, a); n = clamp(x, y, 9)",
        "r = min(max(a, b), c) + smoothstep(1, 0, b); n = min(max(x, y), 9)",
    ],
    "a field that does not fit": [
        "n = y > 31 ? 0 : bitfieldExtract(x, k.y, 1)",
        "n = 0; if (y <= 31) n = bitfieldExtract(x, k.y, 1)",
        "n = bitfieldExtract(x, k.y, 1)",
    ],
    "relaxed precision": [
        "mediump float p = a, q = b; r = p * q; n = uint(a * b) + uint(a < c)",
        "r = a * b; n = uint(a * b) + uint(a < c)",
        "mediump float p = a, q = b, e = p * q; r = e; float f = e; n = uint(f) + uint(a < c)",
        "mediump float p = a, q = b, s = c; r = p * q; n = uint(a * b) + uint(p < s)",
    ],
    "relaxed precision upstream of more": [
        "mediump float p = a, q = b, e = p * q; r = c * 1000 + e; n = x",
        "mediump float p = b, q = a, e = p * q; float f = e; r = f + c * 1000; n = x",
        "mediump float p = a, q = b, e = p * q, s = c; float f = s; r = f * 1000 + e; n = x",
    ],
    "relaxed arithmetic, regrouped": [
        "mediump float p = a, q = b, s = c; r = (p * q) * s",
        "mediump float p = a, q = b, s = c; r = p * (q * s)",
    ],
    "full precision, regrouped": [
        "mediump float p = a, q = b, s = c; float e = p, f = q, g = s; r = (e * f) * g",
        "mediump float p = a, q = b, s = c; float e = p, f = q, g = s; r = e * (f * g)",
        "mediump float p = a, q = b, s = c; float e = p, f = q * s; r = e * f",
    ],
    "relaxed on one path": [
        "mediump float p = a; if (x == 5) r = p; else r = a",
        "mediump float p = a; r = x != 5 ? a : p",
        "mediump float p = a; r = p",
        "mediump float p = a; if (x == 6) r = p; else r = a",
    ],
    "relaxed addresses and cases": [
        "r = w[x]; switch (y) { case 70000: n = 1; }",
        "if (y == 70000) n = 1; r = w[x]",
        "mediump uint j = x; r = w[j]; switch (y) { case 70000: n = 1; }",
        "mediump uint j = y; r = w[x]; switch (j) { case 70000: n = 1; }",
    ],
    "a relaxed member": [
        "struct T { float f; } e, f; e.f = a; f = e; r = f.f",
        "r = a",
        "struct T { mediump float f; } e; e.f = a; r = e.f",
    ],
    "relaxed in a loop": [
        "uint p = y; for (uint i = 0; i < x; i++) p = p * 3; n = p",
        "n = y; for (uint i = 0; i < x; i++) n *= 3",
        "uint p = y; for (uint i = 0; i < x; i++) { mediump uint q = p; p = q; p *= 3; } n = p",
    ],
    "an integer that went through floats": [
        "r = w[x] * a; n = uint(y == 5)",
        "r = a * w[x]; n = uint(5 == y)",
        "r = w[floatBitsToUint((uintBitsToFloat(x) + 1) - 1)] * a; n = uint(y == 5)",
        "r = w[x] * a; n = uint(floatBitsToUint((uintBitsToFloat(y) + 1) - 1) == 5)",
    ],
    "an integer beside an arm that rounds": [
        "n = y > 0 ? floatBitsToUint(a * b * c) : x",
        "n = y == 0 ? x : floatBitsToUint(a * (b * c))",
        "n = y > 0 ? floatBitsToUint(a * b * c) : uintBitsToFloat(x) == 0 ? 0 : x",
    ],
    "a constant beside an arm that rounds": [
        "float m = 0.1; r = a * (m * 3); n = x > 0 ? uint(a * b) : 0x3e99999a",
        "r = a * 0.3; n = x == 0 ? 0x3e99999a : uint(a * b)",
        "r = a * 0.3; n = x > 0 ? uint(a * b) : 0x3e99999b",
    ],
    "a built-in that is only mentioned": [
        "r = a",
        "r = a; n = x",
        "r = a; gl_SampleMask[0] = floatBitsToInt(unset)",
        "r = a; if (x < 0) gl_SampleMask[0] = 1",
    ],
    "a constant's last bit": ["r = a * 0.5", "r = a / 2", "r = a * 0.50000006"],
    "an integer with the bits of a folded float": [
        "float m = 0.1; r = a * (m * 3); n = x == 1 ? 7 : 0x3e99999a",
        "r = a * 0.3; n = x != 1 ? 0x3e99999a : 7",
        "r = a * 0.3; n = x == 1 ? 7 : 0x3e99999b",
    ],
    "the same, after a loop on integers": [
        f"uint s = 1; for (uint i = 0; i != y; i++) s *= 3 + x; {rest}"
        for rest in (
            "float m = 0.1; r = a * (m * 3); n = x == 1 ? s : 0x3e99999a",
            "r = a * 0.3; n = x != 1 ? 0x3e99999a : s",
            "r = a * 0.3; n = x == 1 ? s : 0x3e99999b",
        )
    ],
    "an integer with the bits of a zero": [
        "n = x == 1 ? floatBitsToUint(a * b) : 0",
        "n = x != 1 ? 0 : floatBitsToUint(b * a)",
        "n = x == 1 ? floatBitsToUint(a * b) : 0x80000000u",
    ],
    "sample shading": ["r = a; n = 0", "n = 0; r = a", "r = a; n = 0 * gl_SampleID"],
    "a new pole": ["r = a + 1", "r = 1 + a", "r = a + 1 + (1 / b - 1 / b)", "r = a * b / b + 1"],
    "infinity": ["r = a + 1", "r = 1 + a", "r = a + 1 + b * (1.0 / 0.0) * 0"],
    "no way out": ["r = a", "r = v.x", "r = a; for (uint i = 0; true; i++) r += b"],
    "a guard": ["r = b != 0 ? 1 / b : 0", "r = 0; if (b != 0) r = 1 / b", "r = 1 / b"],
    "a moved value": ["r = a", "float m = a; r = m", "r = (a + b) - b"],
    "clamps": ["r = clamp(a, 0, 1)", "r = max(min(a, 1), 0)", "r = max(a, 0)"],
    "powers": ["r = pow(a, 2)", "r = a * a", "r = a * abs(a)"],
    "a power's domain": ["r = a * a", "r = abs(a) * abs(a)", "r = pow(a, 2)"],
    "NaN": ["r = isnan(a * b) ? 0 : c", "r = !isnan(b * a) ? c : 0", "r = c"],
    "exact": [
        "precise float e = a * b + c; r = e",
        "precise float e = c + b * a; r = e",
        "r = a * b + c",
        "precise float e = fma(a, b, c); r = e",
    ],
    "branches": [
        "r = c; if (a < b) { if (x > 3) r = a * b; }",
        "r = x > 3 && a < b ? b * a : c",
        "r = x > 3 || a < b ? b * a : c",
        "r = x >= 3 && a < b ? b * a : c",
    ],
    "one rare input": ["n = x", "n = x ^ y ^ y", "n = x == 0x12345678 && y == 77 ? 0 : x"],
    "division": [
        "n = x / 3",
        "uint h, l; umulExtended(x, 0xaaaaaaabu, h, l); n = h >> 1",
        "uint h, l; umulExtended(x, 0x55555556u, h, l); n = h",
    ],
    "a speculated division": ["n = y != 0 ? x / y : 0", "n = y == 0 ? 0 : x / y", "n = x / y"],
    "undefined": ["r = x > 0 ? a : unset", "r = a", "r = b"],
    "newly undefined": ["r = a", "r = x > 0 ? a : a", "if (x > 0) r = a", "r = x > 0 ? a : unset"],
    "discards": ["if (a < 0) discard; r = b", "r = b; if (0 > a) discard", "r = b"],
    "the depth": ["r = a", "r = v.x", "r = a; gl_FragDepth = b"],
    "derivatives": [
        "r = texture(t, v.xy).x; if (a < 0) r = 0",
        "float e = texture(t, v.xy).x; r = a < 0 ? 0 : e",
        "r = 0; if (!(a < 0)) r = texture(t, v.xy).x",
    ],
    "neighbours": [
        "float e = dFdx(x > 0 ? a : b); r = x > 0 ? e : 0",
        "float e = dFdx(x == 0 ? b : a); r = x > 0 ? e : 0",
        "float e = dFdx(a); r = x > 0 ? e : 0",
    ],
    "specialisation": ["r = a * S", "r = S * a", "r = a * 2"],
    "indices": [
        "float m[3] = {a, b, c}; m[x] = 1; r = m[x] * a",
        "float m[3] = {a, b, c}; m[x] = 1; r = a * m[x]",
        "float m[3] = {a, b, c}; r = m[x] * a",
    ],
    "unrolling": [
        "r = 0; for (int i = 0; i < 2; i++) r += w[i]",
        "r = w[1] + w[0]",
        "r = w[0] + 0",
    ],
    "induction": [
        SUM,
        "float s = 0; int i = 0; while (k.x > i) { s = w[i] * a + s; ++i; } r = s",
        SUM.replace("i < k.x", "i <= k.x"),
        SUM.replace("i = 0", "i = 1"),
        SUM.replace("w[i]", "(i == 7 ? b : w[i])"),
        SUM.replace("s +=", "s ="),
        SUM + "; for (uint i = 0; i != x; i += 2) {}",
    ],
    "values that start alike": [
        "uint p = 0, q = 0; for (uint i = 0; i < x; i++) { p += y; q += p; } n = q",
        "uint q = 0, p = 0; for (uint i = 0; x > i; i++) { p = y + p; q = p + q; } n = q",
        "uint p = 0, q = 0; for (uint i = 0; i < x; i++) { q += p; p += y; } n = q",
        "uint p = 0, q = 0; for (uint i = 0; i < x; i++) { p += y; q += p; } n = p",
    ],
}
KERNELS = {
    "forwarding": ["p[i] = 1; q[j] = p[i]", "p[i] = 1; q[j] = 1", "q[j] = 1; p[i] = 1"],
    "aliasing": [
        "p[i] = 1; p[j] = 2; q[0] = p[i]",
        "p[i] = 3; p[i] = 1; p[j] = 2; q[0] = p[i]",
        "p[i] = 1; p[j] = 2; q[0] = 1",
    ],
    "a new store could race": [
        "if (j > 0) p[i] = 1",
        "if (j != 0) p[i] = 1",
        "p[i] = j > 0 ? 1 : p[i]",
    ],
    "barriers": [
        "s[i] = 1; barrier(); p[i] = s[i]",
        "s[i] = 2; s[i] = 1; barrier(); p[i] = s[i]",
        "s[i] = 1; barrier(); p[i] = 1",
        "s[i] = 1; p[i] = s[i]",
        "barrier(); s[i] = 1; p[i] = s[i]",
    ],
    "a fence and then a barrier": [
        "p[i] = 1; memoryBarrierBuffer(); barrier(); q[i] = p[3 - i]",
        "p[i] = 1; memoryBarrierBuffer(); barrier(); int o = p[3 - i]; q[i] = o",
        "p[i] = 1; memoryBarrierBuffer(); int o = p[3 - i]; barrier(); q[i] = o",
        "p[i] = 1; memoryBarrierBuffer(); q[i] = p[3 - i]; barrier()",
    ],
    "atomics": [
        "q[i] = atomicAdd(p[0], 2)",
        "int o = atomicAdd(p[0], 2); q[i] = o",
        "q[i] = p[0]; p[0] += 2",
    ],
    "a loop that leaves buffers alone": [
        "int o = p[i]; for (uint n = 0; n < j; n++) { s[i] = o; barrier(); } q[i] = p[i]",
        "int o = p[i]; for (uint n = 0; n < j; n++) { s[i] = o; barrier(); } q[i] = o",
        "int o = p[i]; for (uint n = 0; n < j; n++) { s[i] = o; } q[i] = o",
    ],
    "stores in a loop": [
        "for (uint n = i; n < j; n++) p[n] = q[n] * 2",
        "for (uint n = i; j > n; n++) p[n] = q[n] << 1",
        "for (uint n = i; n < j; n++) p[n] = q[i] * 2",
        "for (uint n = i; n < j; n += 2) p[n] = q[n] * 2",
    ],
}


@pytest.mark.parametrize("name", FRAGMENTS)
def test_values_and_control(name):
    before, after, *near_misses = FRAGMENTS[name]
    check(FRAGMENT, before, after, near_misses)


@pytest.mark.parametrize("name", KERNELS)
def test_memory(name):
    before, after, *near_misses = KERNELS[name]
    check(COMPUTE, before, after, near_misses)


def test_the_verdict_says_when_it_took_floats_for_reals():
    assert not prove_refinement(shader("r = a * b + c"), shader("r = c + b * a")).over_reals
    assert prove_refinement(shader("r = a * b * c"), shader("r = a * (b * c)")).over_reals


def test_a_bounded_check_is_no_proof():
    proof = prove_refinement(shader(SUM), shader(SUM.replace("w[i]", "(i == 7 ? b : w[i])")))
    assert proof.obstacle and proof.bound == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("in vec4 v", "flat in vec4 v"),
        ("out float r", "out mediump float r"),
        ("binding = 0", "binding = 3"),
    ],
)
def test_a_changed_interface_is_not_proved(old, new):
    source = FRAGMENT.replace("BODY", "r = texture(t, v.xy).x")
    before, after = (
        import_spirv(compile_glsl(s, "frag")) for s in (source, source.replace(old, new))
    )
    assert prove_refinement(before, after).obstacle


@pytest.mark.parametrize(
    ("stage", "source", "old", "new"),
    [
        ("comp", COMPUTE.replace("BODY", "p[i] = q[j]"), "buffer Q", "restrict buffer Q"),
        ("comp", COMPUTE.replace("BODY", "p[i] = q[j]"), "buffer Q", "coherent buffer Q"),
        ("vert", CLIPPING, "[1]", "[2]"),
        ("vert", FEEDBACK, "xfb_offset = 0", "xfb_offset = 16"),
        ("vert", UNCAPTURED, "location = 1", "location = 1, xfb_offset = 16"),
        ("frag", MEMBERS, "vec4 e", "sample vec4 e"),
        ("comp", REFERENCES, "buffer R", "coherent buffer R"),
    ],
    ids=[
        "restrict",
        "coherent",
        "clip distances",
        "an offset",
        "a capture",
        "sample",
        "a reference",
    ],
)
def test_a_declaration_that_changes_no_code_still_counts(stage, source, old, new):
    a, b = (import_spirv(compile_glsl(s, stage)) for s in (source, source.replace(old, new)))
    assert prove_refinement(a, a).obstacle == ""
    assert prove_refinement(a, b).obstacle and prove_refinement(b, a).obstacle


@pytest.mark.parametrize(
    ("stage", "source", "old", "new"),
    [
        ("frag", FRAGMENT.replace("BODY", "r = w[1]"), "float w", "mediump float w"),
        ("comp", REFERENCES, "R a", "restrict R a"),
    ],
    ids=["mediump", "restrict"],
)
def test_a_liberty_may_be_lost_and_not_gained(stage, source, old, new):
    a, b = (import_spirv(compile_glsl(s, stage)) for s in (source, source.replace(old, new)))
    assert prove_refinement(b, a).obstacle == "" and prove_refinement(a, b).obstacle


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if (p.u == 5) alone(p); else shared_(p)", "if (p.u == 5) alone(p); else alone(p)"),
        ("alone(p); shared_(p)", "alone(p); also_alone(p)"),
    ],
)
def test_restrict_counts_only_where_it_is_promised(before, after):
    functions = "".join(
        f"void {name}({qualifier} R a) {{ a.u = 1; q.u += 2; }}"
        for name, qualifier in (("alone", "restrict"), ("also_alone", "restrict"), ("shared_", ""))
    )
    start = REFERENCES.partition("void main")[0] + functions
    a, b = (
        import_spirv(compile_glsl(f"{start} void main() {{ {body}; }}", "comp"))
        for body in (before, after)
    )
    assert prove_refinement(a, a).obstacle == ""
    assert prove_refinement(a, b).obstacle.startswith("a pointer is newly restrict")


def test_a_sample_input_counts_only_while_the_entry_point_lists_it():
    source = FRAGMENT.replace("BODY", "r = a") + "layout(location = 2) sample in float e;"
    before, after = (import_spirv(compile_glsl(source, "frag")) for _ in range(2))
    entry = after.entry_points[0]
    entry.interface = [each for each in entry.interface if each.name != "e"]
    assert prove_refinement(before, after).obstacle


def test_the_interpreter_too_takes_a_field_that_does_not_fit_as_undefined():
    reference = Reference(shader("n = bitfieldExtract(x, k.y & 31, 8)"))
    assert reference.check(shader("n = x >> (y & 31) & 255")).verdict == "same"
    assert reference.check(shader("n = x >> (y & 31) & 127")).verdict == "different"


@pytest.mark.parametrize("weaker", ["fmul %a, %b !preserve:sz", "fmul! %a, %b !allow_contract"])
def test_a_demand_may_be_gained_and_not_lost(weaker):
    exact, other = (parse_shader(shader_text(f"%result = {op}")) for op in ("fmul! %a, %b", weaker))
    assert prove_refinement(exact, other).obstacle
    assert bool(prove_refinement(other, exact).obstacle) == ("preserve" in weaker)


def test_sample_shading_in_a_header_counts():
    before, after = shader("r = a"), shader("r = a")
    before.info["uses_sample_shading"] = "true"
    assert prove_refinement(before, after).obstacle


def test_an_inner_loop_that_sees_the_outer_counter_late():
    def loop(result, bound):
        return (
            "i = 0; do { uint p = 1, q = 2, s = 3, u = 4; for (uint j = 0; j != x + y; j++)"
            f"{{ p += q; q += s; s += u; u += i; }} {result} = p; }} while (++i != {bound});"
        )

    both = f"uint i, e, f; {loop('e', 'x')} {loop('f', 'y')}"
    assert prove_refinement(shader(both + "n = e"), shader(both + "n = f")).obstacle


@pytest.mark.parametrize("kind", [*KINDS, lost_exact_bit], ids=lambda kind: kind.__name__)
def test_no_planted_fault_that_changes_a_result_is_proved(kind):
    original = shader(
        "vec3 m = normalize(v.xyz); m.y = m.x * 0.3 + w[x & 7]; r = dot(m, v.wzy); n = x * 5 + y;"
        "if (r > 0.5) { m.z = sqrt(r); r = texture(t, m.zy).y; } else discard"
    )
    optimize(optimized := clone_shader(original), Context())
    assert prove_refinement(original, optimized).obstacle == ""
    pairs = [faulty_pair(original, optimized, kind, random.Random(seed)) for seed in range(4)]
    proved = [pair for pair in pairs if pair and not prove_refinement(*pair[:2]).obstacle]
    assert len(proved) < len(list(filter(None, pairs)))
    for before, after, what in proved:
        assert kind is not lost_exact_bit
        assert Reference(before, mixed_steps=None).check(after).verdict == "same", what
