"""The shapes of production kernels that have made optimisers swell a module, or stop short."""

import re

import numpy as np
import pytest

import nirkit
from support.lavapipe import run_compute
from support.toolchain import compile_glsl, disassemble, validate

HEADER = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 4) in;
#define me gl_LocalInvocationIndex
"""
WORDS = "layout(binding = 0) buffer Words { uint v[]; };"
DATA = np.random.default_rng(2).integers(0, 1 << 10, 2048, dtype=np.uint32)


def optimized(module):
    shader = nirkit.load(module)
    nirkit.optimize(shader)
    return nirkit.emit(shader)


def through(source, env="vulkan1.1", buffers=1):
    """The module before and after -O, once lavapipe has given the same bits for both."""
    before = compile_glsl(HEADER + source, env=env)
    after = optimized(before)
    validate(after, env)
    given = dict.fromkeys(range(buffers), DATA)
    want, got = (run_compute(module, given)[0] for module in (before, after))
    assert (want != DATA).any()
    np.testing.assert_array_equal(got, want)
    return before, after


def locals_in(module):
    return len(re.findall(r"OpVariable \S+ Function", disassemble(module)))


TABLES = """struct Pair { uint low; uvec2 high; };
struct Table { uint scale; uint entry[16]; Pair pairs[3]; };
layout(binding = 0) buffer Out { uint v[8]; Table own; };
layout(binding = 1) readonly buffer In { Table tables[]; };
uint pick(Table t, uint i) { return t.entry[i & 15u] * t.scale + t.pairs[i % 3u].high.y; }
"""


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.2"])
def test_a_buffers_array_is_not_copied_for_one_element(env):
    main = "void main() { v[me] = pick(tables[me], v[me]) + pick(own, me); }"
    _, after = through(TABLES + main, env, buffers=2)
    assert locals_in(after) == 0
    large = optimized(compile_glsl(HEADER + TABLES.replace("[16]", "[256]") + main, env=env))
    assert locals_in(large) == 0
    assert len(large) < 4000


@pytest.mark.parametrize(
    "change", ["own.entry[me] = 7u; barrier();", "t.entry[v[me] & 3u] = 7u;", "t.entry[2] = 7u;"]
)
def test_a_copy_stays_if_either_side_changes(change):
    main = f"void main() {{ Table t = own; barrier(); {change} v[me] = pick(t, me); }}"
    _, after = through(TABLES + main, "vulkan1.0", buffers=2)
    assert locals_in(after) > 0


@pytest.mark.parametrize(
    "fill",
    [
        "a[0] = b[0]; a[1] = b[2]; a[2] = b[1];",
        "a[0] = b[0]; a[1] = b[1]; b[0] = 5u; a[2] = b[2];",
        "a[0] = b[0]; a[1] = b[1]; sum = a[v[0] & 1u]; a[2] = b[2];",
        "a[0] = b[0]; a[1] = b[1]; a[v[0] & 1u] = 9u; a[2] = b[2];",
    ],
    ids=["shuffled", "source written", "read early", "written between"],
)
def test_what_only_looks_like_a_copy(fill):
    through(f"""layout(binding = 0) buffer B {{ uint v[4]; uint b[3]; }};
    void main() {{ if (me > 0u) return; uint a[3], sum = 0u; {fill}
        for (uint k = 0u; k < 3u + v[1] % 2u; k++) sum = sum * 31u + a[k % 3u];
        v[3] = sum; }}""")


def test_a_chain_of_constant_branches_is_settled():
    before, after = through(f"""{WORDS} void main() {{ int error = 0; uint row = 0u, sum = 0u;
        [[unroll]] for (int x = 0; x < 32; x++) {{
            error += 5;
            if (error >= 16) {{ error -= 16; row++; sum += v[64u + row]; }}
        }}
        v[me] = sum; }}""")
    assert "OpBranchConditional" not in disassemble(after)
    assert len(after) <= len(before)
    assert len(optimized(after)) == len(after)


def test_simplification_outlasts_a_long_chain_through_memory():
    """Each link is known only after a round of all the passes."""
    links = "".join(
        f"uint a{k}[2] = uint[](1u, v[{k}]); if (a{k}[i] == 1u) i = 0u; else i = v[9] & 1u;"
        for k in range(40)
    )
    _, after = through(f"{WORDS} void main() {{ uint i = 0u; {links} v[me] = i; }}")
    assert "OpBranchConditional" not in disassemble(after)
    assert locals_in(after) == 0


def test_a_deep_call_tree_stays_a_tree():
    functions = "uint f0(uint x) { x ^= x >> 15; x *= 0x2c1b3c6du; return x ^ (x >> 12); }"
    for k in range(6):
        functions += f"uint f{k + 1}(uint x) {{ return f{k}(f{k}(x) + {k}u) ^ f{k}(x * 3u); }}"
    before, after = through(f"{WORDS} {functions} void main() {{ v[me] = f6(v[me]); }}")
    assert len(after) <= 2 * len(before)


def test_a_large_marked_loop_is_left_to_the_driver():
    before, after = through(f"""{WORDS} void main() {{
        [[unroll]] for (uint w = 0u; w < 256u; w++) {{
            if (w >= v[2047]) return;
            for (uint l = 0u; l < me; l++) v[w * 4u + me] += l + 1u;
        }} }}""")
    assert len(after) <= 1.5 * len(before)
    assert len(re.findall(r"OpLoopMerge .* Unroll", disassemble(after))) == 1


@pytest.mark.parametrize(("bound", "loops"), [("me + 1u", 2), ("w / 2u + 1u", 0)])
def test_a_marked_loop_is_not_unrolled_into_many_loops(bound, loops):
    """Unless its counter bounds the inner loop, whose copies can then be unrolled too."""
    work = "".join(f"v[me] = v[me] * 3u + v[{8 + n}u + l + w];" for n in range(3))
    _, after = through(f"""{WORDS} void main() {{
        [[unroll]] for (uint w = 0u; w < 4u; w++)
            [[unroll]] for (uint l = 0u; l < {bound}; l++) {{ {work} }} }}""")
    assert len(re.findall(r"OpLoopMerge .* Unroll", disassemble(after))) == loops


def test_loop_controls_are_obeyed_and_kept():
    _, after = through(
        f"""{WORDS} void main() {{ if (me > 0u) return; uint t[2], m = v[0] & 7u;
        [[dont_unroll]] for (uint k = 0; k < 2; k++) t[k] = v[k] * 3u;
        [[unroll, partial_count(4)]] for (uint k = 0; k < 64; k++) v[64 + k] += t[0] + k;
        [[min_iterations(2), max_iterations(9), peel_count(1)]]
        for (uint k = 0; k < m + 2u; k++) v[16 + k] ^= t[1];
        [[dependency_length(3)]] for (uint k = 0; k < m; k++) v[35 + k] = v[32 + k];
        [[unroll]] for (uint k = 0; k < m; k++) v[48 + k] = k; }}""",
        "vulkan1.2",
    )
    assert re.findall(r"OpLoopMerge \S+ \S+ (.*)", disassemble(after)) == [
        "DontUnroll",
        "Unroll|PartialCount 4",
        "MinIterations|MaxIterations|PeelCount 2 9 1",
        "DependencyLength 3",
        "Unroll",
    ]
